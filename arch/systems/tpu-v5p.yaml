base: tpu-v4
description: Google TPU v5p, in a 3D torus
clock: {value: 1.751 GHz, source: "derived from 459 TFLOP/s in jax-ml/scaling-book at 0819a7d, with 8 arrays assumed"}
pe:
  memory: {value: 16 MiB, estimate: [8 MiB, 32 MiB], note: no source was found}
  memory_bandwidth: {value: 7.7 TB/s, estimate: [5 TB/s, 12 TB/s], note: about 22 times the HBM's in all}
  matrix:
    rate:
      int8: {value: 65536 FLOP/cycle, source: "jax-ml/scaling-book at 0819a7d, second-hand"}
    efficiency: {value: 0.8912, fitted: [0.5, 1]}
noc:
  link_bandwidth: {value: 7.7 TB/s, estimate: [5 TB/s, 12 TB/s], note: as the SRAM's ports}
memory:
  hbm:
    capacity: {value: 96 GiB, source: "jax-ml/scaling-book at 0819a7d, second-hand"}
    bandwidth: {value: 2.8 TB/s, source: "jax-ml/scaling-book at 0819a7d, second-hand"}
network:
  node:
    bandwidth: {value: 90 GB/s, source: "jax-ml/scaling-book at 0819a7d, second-hand"}
