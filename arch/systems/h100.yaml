base: a100-80gb
description: NVIDIA H100 SXM
clock: {value: 1.83 GHz, source: "derived from the peak of 989.5 TFLOP/s on NVIDIA's H100 page"}
pe:
  grid: {value: 12x11, source: "NVIDIA Hopper Architecture In-Depth: 132 SMs"}
  memory: {value: 228 KiB, estimate: [227 KiB, 256 KiB], note: second-hand}
  memory_bandwidth: {value: 256 B/cycle, estimate: [128 B/cycle, 256 B/cycle], note: with the operands that tensor cores share}
  gather_rate: {value: 64 B/cycle, estimate: [20 B/cycle, 64 B/cycle], note: a copy engine fills the SM's port}
  matrix:
    rate:
      fp32: {value: 256 FLOP/cycle, source: "NVIDIA's H100 page: 67 TFLOP/s"}
      fp16: {value: 4096 FLOP/cycle, source: "NVIDIA's H100 page: 989.5 TFLOP/s dense"}
      bf16: {value: 4096 FLOP/cycle, source: "NVIDIA's H100 page: 989.5 TFLOP/s dense"}
      fp8: {value: 8192 FLOP/cycle, estimate: [4096 FLOP/cycle, 8192 FLOP/cycle], note: twice the 16-bit rate}
      int8: {value: 8192 FLOP/cycle, estimate: [4096 FLOP/cycle, 8192 FLOP/cycle], note: twice the 16-bit rate}
memory:
  hbm:
    bandwidth: {value: 3.35 TB/s, source: NVIDIA's H100 page}
    efficiency: {value: 0.9154, fitted: [0.6, 1]}
network:
  node:
    bandwidth: {value: 450 GB/s, source: "NVIDIA's H100 page: 900 GB/s both ways"}
    latency: {value: 0.7760 us, fitted: [0.5 us, 5 us]}
    reduces: true
  cluster:
    bandwidth: {value: 50 GB/s, source: calculon-ai/calculon system files}
host:
  bandwidth: {value: 50 GB/s, estimate: [32 GB/s, 63 GB/s], note: PCIe 5 x16}
power:
  idle: {value: 120 W, estimate: [70 W, 200 W]}
  limit: {value: 700 W, source: NVIDIA's H100 page}
  flop: {value: 0.5867 pJ, fitted: [0.55 pJ, 1 pJ], note: at the boost clock}
