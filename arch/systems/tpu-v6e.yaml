# No measurement of it is fitted: it has its datasheet's values, and the efficiencies of the v5e.
base: tpu-v5e
description: Google TPU v6e (Trillium), in a 2D torus
clock: {value: 1.755 GHz, estimate: [1.5 GHz, 3.51 GHz], note: no source was found}
pe:
  grid: {value: 2x1, estimate: [2x1, 2x2], note: no source was found}
  memory: {value: 64 MiB, estimate: [32 MiB, 128 MiB], note: in all as much as the v5e}
  memory_bandwidth: {value: 17.6 TB/s, estimate: [10 TB/s, 25 TB/s], note: about 22 times the HBM's in all}
  matrix:
    rate:
      fp32: {value: 77 TFLOP/s, estimate: [57 TFLOP/s, 153 TFLOP/s], note: six passes of bf16}
      bf16: {value: 460 TFLOP/s, source: "jax-ml/scaling-book at 0819a7d, second-hand"}
      int8: {value: 920 TFLOP/s, source: "jax-ml/scaling-book at 0819a7d, second-hand"}
    tile: {value: 8x256x256, source: "jax-ml/scaling-book at 0819a7d, second-hand"}
  vector:
    rate:
      fp32: {value: 2048 FLOP/cycle, estimate: [2048 FLOP/cycle, 4096 FLOP/cycle], note: the v5e's unit for two arrays}
noc:
  link_bandwidth: {value: 17.6 TB/s, estimate: [10 TB/s, 25 TB/s], note: as the SRAM's ports}
memory:
  hbm:
    capacity: {value: 32 GiB, source: "jax-ml/scaling-book at 0819a7d, second-hand"}
    bandwidth: {value: 1.6 TB/s, source: "jax-ml/scaling-book at 0819a7d, second-hand"}
network:
  node:
    bandwidth: {value: 90 GB/s, source: "jax-ml/scaling-book at 0819a7d, second-hand"}
host:
  bandwidth: {value: 32 GB/s, source: "jax-ml/scaling-book at 0819a7d, second-hand"}
