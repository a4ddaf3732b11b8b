# A PE is one systolic array, with its share of the vector unit and the SRAM. A node is a slice.
description: Google TPU v4, in a 3D torus
family: tpu
software:
  inference: xla
clock: {value: 1.05 GHz, source: "jax-ml/scaling-book at 0819a7d, second-hand"}
pe:
  grid: {value: 4x2, source: "jax-ml/scaling-book at 0819a7d, second-hand"}
  compute_unit: MXU
  memory: {value: 20 MiB, source: "jax-ml/scaling-book at 0819a7d, second-hand"}
  memory_bandwidth: {value: 3.3 TB/s, estimate: [2 TB/s, 5 TB/s], note: about 22 times the HBM's in all}
  matrix:
    rate:
      fp32: {value: 5461 FLOP/cycle, estimate: [4096 FLOP/cycle, 10923 FLOP/cycle], note: six passes of bf16}
      bf16: {value: 32768 FLOP/cycle, source: "jax-ml/scaling-book at 0819a7d, second-hand"}
      int8: {value: 32768 FLOP/cycle, source: "jax-ml/scaling-book at 0819a7d, second-hand"}
    tile: {value: 8x128x128, source: "jax-ml/scaling-book at 0819a7d, second-hand"}
    efficiency: {value: 0.8674, fitted: [0.5, 1]}
  vector:
    rate:
      fp32: {value: 1024 FLOP/cycle, estimate: [512 FLOP/cycle, 2048 FLOP/cycle], note: 8 x 128 lanes of four units for four arrays}
noc:
  topology: crossbar
  link_bandwidth: {value: 3.3 TB/s, estimate: [2 TB/s, 5 TB/s], note: as the SRAM's ports}
  virtual_channels: {value: 2, estimate: [1, 8]}
  buffer: {value: 64 KiB, estimate: [4 KiB, 256 KiB], note: the queue of a DMA engine}
memory:
  hbm:
    capacity: {value: 32 GiB, source: "jax-ml/scaling-book at 0819a7d, second-hand"}
    bandwidth: {value: 1.2 TB/s, source: "jax-ml/scaling-book at 0819a7d, second-hand"}
    latency: {value: 500 ns, estimate: [200 ns, 1 us]}
    efficiency: {value: 0.85, estimate: [0.7, 0.95]}
network:
  node:
    topology: torus
    dimensions: {value: 3, source: "jax-ml/scaling-book at 0819a7d, second-hand"}
    wraps_every: {value: 4, source: "jax-ml/scaling-book at 0819a7d, second-hand"}
    bandwidth: {value: 45 GB/s, source: "jax-ml/scaling-book at 0819a7d, second-hand"}
    latency: {value: 1 us, source: "jax-ml/scaling-book at 0819a7d, second-hand"}
    efficiency: {value: 0.8322, fitted: [0.5, 1]}
  # Used once network.node.size gives a slice's chips, and there are more.
  cluster:
    topology: switch
    bandwidth: {value: 6.25 GB/s, source: "jax-ml/scaling-book at 0819a7d, second-hand"}
    latency: {value: 20 us, estimate: [5 us, 100 us]}
    efficiency: {value: 0.1464, fitted: [0.1, 1]}
host:
  bandwidth: {value: 15 GB/s, source: "jax-ml/scaling-book at 0819a7d, second-hand"}
