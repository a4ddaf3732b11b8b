# No figure here was checked against a source, so all are estimates.
description: Intel Xeon Platinum 8480+, one socket of 56 cores with AMX
family: xeon
software:
  inference: onednn
clock: {value: 2 GHz, estimate: [1.9 GHz, 3 GHz], note: the base clock}
pe:
  grid: {value: 8x7, estimate: [8x7, 8x7]}
  compute_unit: core
  memory: {value: 2 MiB, estimate: [2 MiB, 4 MiB], note: the L2 cache}
  memory_bandwidth: {value: 48 B/cycle, estimate: [32 B/cycle, 64 B/cycle]}
  matrix:
    rate:
      fp32: {value: 64 FLOP/cycle, estimate: [64 FLOP/cycle, 64 FLOP/cycle], note: two AVX-512 units}
      bf16: {value: 1024 FLOP/cycle, estimate: [1024 FLOP/cycle, 1024 FLOP/cycle], note: AMX}
      int8: {value: 2048 FLOP/cycle, estimate: [2048 FLOP/cycle, 2048 FLOP/cycle], note: AMX}
    tile: {value: 16x32x16, estimate: [16x32x16, 32x32x32]}
    efficiency: {value: 0.5, estimate: [0.1, 1]}
  vector:
    rate:
      fp32: {value: 32 FLOP/cycle, estimate: [16 FLOP/cycle, 64 FLOP/cycle]}
noc:
  topology: mesh
  link_bandwidth: {value: 32 B/cycle, estimate: [8 B/cycle, 64 B/cycle]}
  virtual_channels: {value: 2, estimate: [1, 8]}
  buffer: {value: 128 B, estimate: [64 B, 512 B], note: two cache lines}
  hop_latency: {value: 2 cycles, estimate: [1 cycle, 6 cycles]}
memory:
  ddr:
    capacity: {value: 512 GiB, estimate: [128 GiB, 4 TiB]}
    bandwidth: {value: 307 GB/s, estimate: [250 GB/s, 307 GB/s], note: 8 channels of DDR5-4800}
    latency: {value: 110 ns, estimate: [80 ns, 150 ns]}
    efficiency: {value: 0.75, estimate: [0.5, 1]}
    energy: {value: 150 pJ, estimate: [80 pJ, 250 pJ]}
network:
  node:
    size: {value: 2, estimate: [2, 2]}
    topology: full
    bandwidth: {value: 100 GB/s, estimate: [50 GB/s, 150 GB/s], note: UPI}
    latency: {value: 150 ns, estimate: [80 ns, 300 ns]}
  cluster:
    topology: switch
    bandwidth: {value: 12.5 GB/s, estimate: [3 GB/s, 50 GB/s]}
    latency: {value: 3 us, estimate: [1 us, 20 us]}
power:
  idle: {value: 150 W, estimate: [80 W, 250 W]}
  flop: {value: 3 pJ, estimate: [1 pJ, 8 pJ]}
