base: gc200
description: Graphcore GC2, one Mk1 IPU of a C2 card
clock: {value: 1.6 GHz, source: "arXiv:1912.03413"}
pe:
  grid: {value: 16x76, source: "arXiv:1912.03413: 1,216 tiles"}
  memory: {value: 256 KiB, source: "arXiv:1912.03413"}
  reserved: {value: 32 KiB, estimate: [8 KiB, 64 KiB], note: vertex and exchange code}
  matrix:
    rate:
      fp32: {value: 16 FLOP/cycle, source: "arXiv:1912.03413, Table 5.1: 31.1 TFLOP/s"}
      fp16: {value: 64 FLOP/cycle, source: "arXiv:1912.03413, Table 5.1: 124.5 TFLOP/s"}
    wide_accumulate: {value: 1, source: "arXiv:1912.03413, Table 5.1: the peak is that of mixed precision"}
memory:
  ddr: null
network:
  node:
    size: {value: 2, source: "arXiv:1912.03413: two IPUs a card"}
    bandwidth: {value: 55 GB/s, source: "arXiv:1912.03413"}
  rack:
    size: {value: 8, source: "arXiv:1912.03413: eight cards a server"}
    topology: mesh
    shape: {value: 8x1, source: "arXiv:1912.03413: a ladder that does not wrap round"}
    bandwidth: {value: 27.7 GB/s, source: "arXiv:1912.03413"}
host:
  bandwidth: {value: 8 GB/s, estimate: [4 GB/s, 16 GB/s], note: "PCIe, shared by the two IPUs of a card"}
power:
  idle: {value: 50 W, estimate: [20 W, 100 W], note: "150 W nominal, arXiv:1912.03413"}
