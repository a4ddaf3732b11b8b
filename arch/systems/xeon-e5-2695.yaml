base: xeon-8480
description: Intel Xeon E5-2695 v4 (Broadwell), one socket of 18 cores
clock: {value: 2.1 GHz, estimate: [1.7 GHz, 3.3 GHz], note: the base clock}
pe:
  grid: {value: 6x3, source: "TensorFlow as a DSL for stencil-based computation on the Cerebras Wafer Scale Engine: 18 cores"}
  memory: {value: 2.75 MiB, estimate: [256 KiB, 2.75 MiB], note: the L2 cache and a slice of the L3}
  memory_bandwidth: {value: 24 B/cycle, estimate: [12 B/cycle, 64 B/cycle]}
  matrix:
    rate:
      fp32: {value: 32 FLOP/cycle, estimate: [32 FLOP/cycle, 32 FLOP/cycle], note: two AVX2 units}
      bf16: null
      int8: null
    tile: {value: 1x1x8, estimate: [1x1x8, 4x1x24]}
    efficiency: {value: 0.7, estimate: [0.3, 1]}
  vector:
    rate:
      fp32: {value: 16 FLOP/cycle, estimate: [8 FLOP/cycle, 32 FLOP/cycle]}
memory:
  ddr:
    capacity: {value: 128 GiB, estimate: [64 GiB, 1.5 TiB]}
    bandwidth: {value: 76.8 GB/s, estimate: [60 GB/s, 76.8 GB/s], note: 4 channels of DDR4-2400}
network:
  node:
    bandwidth: {value: 38 GB/s, estimate: [19 GB/s, 38 GB/s], note: QPI}
compiler:
  precision: fp32
power:
  idle: {value: 45 W, estimate: [25 W, 70 W]}
  flop: {value: 35 pJ, estimate: [15 pJ, 60 pJ]}
