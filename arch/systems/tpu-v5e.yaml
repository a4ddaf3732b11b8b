base: tpu-v4
description: Google TPU v5e, in a 2D torus
clock: {value: 1.5 GHz, source: "jax-ml/scaling-book at 0819a7d, second-hand"}
pe:
  grid: {value: 2x2, source: "jax-ml/scaling-book at 0819a7d, second-hand"}
  memory: {value: 32 MiB, source: "jax-ml/scaling-book at 0819a7d, second-hand"}
  memory_bandwidth: {value: 4.5 TB/s, estimate: [3 TB/s, 7 TB/s], note: about 22 times the HBM's in all}
  matrix:
    rate:
      int8: {value: 65536 FLOP/cycle, source: "jax-ml/scaling-book at 0819a7d, second-hand"}
    efficiency: {value: 0.9476, fitted: [0.5, 1]}
noc:
  link_bandwidth: {value: 4.5 TB/s, estimate: [3 TB/s, 7 TB/s], note: as the SRAM's ports}
memory:
  hbm:
    capacity: {value: 16 GiB, source: "jax-ml/scaling-book at 0819a7d, second-hand"}
    bandwidth: {value: 810 GB/s, source: "jax-ml/scaling-book at 0819a7d, second-hand"}
network:
  node:
    size: {value: 256, source: "jax-ml/scaling-book at 0819a7d, second-hand"}
    dimensions: {value: 2, source: "jax-ml/scaling-book at 0819a7d, second-hand"}
    wraps_every: {value: 16, source: "jax-ml/scaling-book at 0819a7d, second-hand"}
  cluster:
    bandwidth: {value: 3.125 GB/s, source: "jax-ml/scaling-book at 0819a7d, second-hand"}
