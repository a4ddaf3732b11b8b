# A PE is an SM. The NoC stands for the crossbar to the L2 cache, and the SMs' own memory for its capacity.
description: NVIDIA A100 SXM 80 GB, in DGX nodes on InfiniBand
family: nvidia
software:
  inference: vllm
  training: megatron
clock: {value: 1.41 GHz, source: NVIDIA A100 architecture whitepaper}
pe:
  grid: {value: 12x9, source: "NVIDIA A100 architecture whitepaper: 108 SMs"}
  compute_unit: SM
  memory: {value: 164 KiB, source: NVIDIA A100 architecture whitepaper}
  memory_bandwidth: {value: 128 B/cycle, estimate: [128 B/cycle, 256 B/cycle], note: 32 banks of 4 B}
  overlaps_output: false
  exposed_traffic: {value: 0.3107, fitted: [0.05, 1]}
  gather_rate: {value: 7.978 B/cycle, fitted: [4 B/cycle, 32 B/cycle], note: by plain loads}
  matrix:
    rate:
      fp32: {value: 128 FLOP/cycle, source: "NVIDIA A100 architecture whitepaper: 19.5 TFLOP/s"}
      fp16: {value: 2048 FLOP/cycle, source: "NVIDIA A100 architecture whitepaper: 312 TFLOP/s"}
      bf16: {value: 2048 FLOP/cycle, source: "NVIDIA A100 architecture whitepaper: 312 TFLOP/s"}
      int8: {value: 4096 FLOP/cycle, estimate: [2048 FLOP/cycle, 4096 FLOP/cycle], note: twice the 16-bit rate}
    tile: {value: 64x32x128, estimate: [16x16x16, 256x64x128], note: the smallest thread block of an efficient GEMM}
    attention_ramp: {value: 4197 cycles, fitted: [300 cycles, 12000 cycles]}
    ramp_time: {value: 5501 cycles, fitted: [1000 cycles, 12000 cycles]}
  vector:
    rate:
      fp32: {value: 128 FLOP/cycle, source: "NVIDIA A100 architecture whitepaper: four schedulers, each a warp a cycle"}
noc:
  topology: crossbar
  link_bandwidth: {value: 64 B/cycle, estimate: [32 B/cycle, 64 B/cycle], note: an SM's port to the L2}
  virtual_channels: {value: 4, estimate: [1, 16]}
  buffer: {value: 512 B, estimate: [128 B, 4 KiB], note: four cache lines}
  hop_latency: {value: 200 cycles, estimate: [100 cycles, 400 cycles]}
memory:
  hbm:
    capacity: {value: 80 GiB, source: calculon-ai/calculon system files}
    bandwidth: {value: 2.048 TB/s, source: calculon-ai/calculon system files}
    latency: {value: 400 ns, estimate: [200 ns, 800 ns]}
    efficiency: {value: 0.8940, fitted: [0.6, 1]}
    energy: {value: 32 pJ, estimate: [25 pJ, 60 pJ]}
network:
  node:
    size: {value: 8, source: calculon-ai/calculon system files}
    topology: switch
    bandwidth: {value: 300 GB/s, source: "calculon-ai/calculon system files: 12 links of 25 GB/s"}
    latency: {value: 1.737 us, fitted: [0.5 us, 5 us]}
    efficiency: {value: 0.6340, fitted: [0.4, 1]}
    energy: {value: 80 pJ, estimate: [30 pJ, 150 pJ]}
  cluster:
    topology: switch
    bandwidth: {value: 25 GB/s, source: calculon-ai/calculon system files}
    latency: {value: 5 us, estimate: [2 us, 20 us]}
    efficiency: {value: 0.9, estimate: [0.7, 0.97]}
    energy: {value: 200 pJ, estimate: [100 pJ, 500 pJ]}
host:
  bandwidth: {value: 25 GB/s, estimate: [16 GB/s, 31.5 GB/s], note: PCIe 4 x16}
compiler:
  precision: bf16
power:
  idle: {value: 90 W, estimate: [50 W, 150 W]}
  limit: {value: 400 W, source: NVIDIA A100 architecture whitepaper}
  flop: {value: 0.8 pJ, estimate: [0.5 pJ, 1.2 pJ]}
  sram_byte: {value: 2 pJ, estimate: [1 pJ, 5 pJ]}
  noc_byte: {value: 10 pJ, estimate: [3 pJ, 25 pJ]}
