# Its values are round and describe no product. A design starts here with `base: generic`.
description: A plain mesh chip, as the start of a new design
clock: {value: 1 GHz, source: by definition}
pe:
  grid: {value: 16x16, source: by definition}
  memory: {value: 1 MiB, source: by definition}
  memory_bandwidth: {value: 256 B/cycle, source: by definition}
  matrix:
    rate:
      fp32: {value: 512 FLOP/cycle, source: by definition}
      fp16: {value: 1024 FLOP/cycle, source: by definition}
      bf16: {value: 1024 FLOP/cycle, source: by definition}
      fp8: {value: 2048 FLOP/cycle, source: by definition}
      int8: {value: 2048 FLOP/cycle, source: by definition}
noc:
  topology: mesh
  link_bandwidth: {value: 32 B/cycle, source: by definition}
  virtual_channels: {value: 4, source: by definition}
  buffer: {value: 256 B, source: by definition}
  hop_latency: {value: 1 cycle, source: by definition}
memory:
  dram:
    capacity: {value: 64 GiB, source: by definition}
    bandwidth: {value: 1 TB/s, source: by definition}
network:
  node:
    topology: ring
    bandwidth: {value: 50 GB/s, source: by definition}
    latency: {value: 500 ns, source: by definition}
  # Used once network.node.size is set and there are more chips than that.
  cluster:
    topology: switch
    bandwidth: {value: 25 GB/s, source: by definition}
    latency: {value: 2 us, source: by definition}
host:
  bandwidth: {value: 32 GB/s, source: by definition}
compiler:
  searched: all
