base: a100-80gb
description: NVIDIA V100 SXM2 16 GB
family: volta
clock: {value: 1.53 GHz, source: NVIDIA A100 architecture whitepaper}
pe:
  grid: {value: 10x8, source: "NVIDIA A100 architecture whitepaper: 80 SMs"}
  memory: {value: 96 KiB, source: NVIDIA A100 architecture whitepaper}
  matrix:
    rate:
      fp16: {value: 1024 FLOP/cycle, source: "NVIDIA A100 architecture whitepaper: 125 TFLOP/s"}
      bf16: null
      int8: null
    efficiency: {value: 0.6998, fitted: [0.4, 1]}
memory:
  hbm:
    capacity: {value: 16 GiB, source: NVIDIA A100 architecture whitepaper}
    bandwidth: {value: 900 GB/s, source: NVIDIA A100 architecture whitepaper}
network:
  node:
    bandwidth: {value: 150 GB/s, estimate: [75 GB/s, 150 GB/s], note: no source was found}
  cluster:
    bandwidth: {value: 12.5 GB/s, estimate: [6 GB/s, 25 GB/s]}
host:
  bandwidth: {value: 12 GB/s, estimate: [8 GB/s, 15.8 GB/s], note: PCIe 3 x16}
compiler:
  precision: fp16
power:
  idle: {value: 60 W, estimate: [40 W, 100 W]}
  limit: {value: 300 W, source: NVIDIA A100 architecture whitepaper}
  flop: {value: 1.6 pJ, estimate: [1 pJ, 2.5 pJ]}
