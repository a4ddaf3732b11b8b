description: Graphcore GC200, one Mk2 IPU of an IPU-M2000
family: ipu
software:
  inference: poplar
clock: {value: 1.33 GHz, source: "MLPerf Training v1.1, Graphcore system descriptions"}
pe:
  grid: {value: 16x92, source: "IPU Programmer's Guide, ch. 2: 1,472 tiles"}
  compute_unit: tile
  memory: {value: 624 KiB, source: "IPU Programmer's Guide, ch. 2"}
  reserved: {value: 64 KiB, estimate: [16 KiB, 160 KiB], note: vertex and exchange code}
  memory_bandwidth: {value: 24 B/cycle, source: "Bow-2000 datasheet: 261 TB/s over four chips"}
  overlaps_noc: false
  matrix:
    rate:
      fp32: {value: 32 FLOP/cycle, source: Bow-2000 datasheet}
      fp16: {value: 128 FLOP/cycle, source: "IPU Programmer's Guide, ch. 2"}
    tile: {value: 1x16x16, estimate: [1x8x8, 1x16x16], note: the weights that the matrix unit holds}
    wide_accumulate: {value: 0.5562, fitted: [0.5, 1], note: fp32 partial sums halve the output channels of a pass}
    efficiency: {value: 0.7264, fitted: [0.6, 1], note: exchanges and barriers are simulated apart}
  vector:
    rate:
      fp32: {value: 4 FLOP/cycle, estimate: [2 FLOP/cycle, 4 FLOP/cycle]}
      fp16: {value: 8 FLOP/cycle, estimate: [4 FLOP/cycle, 8 FLOP/cycle]}
noc:
  topology: crossbar
  link_bandwidth: {value: 4 B/cycle, source: "arXiv:1912.03413, measured on Mk1"}
  virtual_channels: {value: 1, estimate: [1, 4], note: the exchange is scheduled and has no queues}
  buffer: {value: 4 B, estimate: [4 B, 64 B], note: one word}
  hop_latency: {value: 98 ns, source: "arXiv:1912.03413: the longest wire time on Mk1"}
  nearest_latency: {value: 37 ns, source: "arXiv:1912.03413: the shortest wire time on Mk1"}
  barrier: {value: 94.07 ns, fitted: [30 ns, 130 ns], note: "a minimal transfer takes 133 ns on Mk1, arXiv:1912.03413"}
memory:
  ddr:
    capacity: {value: 32 GB, source: "Bow-2000 datasheet: 128 GB for four IPUs"}
    bandwidth: {value: 9.6 GB/s, source: "Bow-2000 datasheet: two DDR4-2400 DIMMs for four IPUs"}
    latency: {value: 2 us, estimate: [0.5 us, 10 us]}
    efficiency: {value: 0.52, estimate: [0.2, 1], note: "20 GB/s a machine, Cambrian AI 2021"}
    energy: {value: 150 pJ, estimate: [80 pJ, 250 pJ]}
    automatic: false
network:
  node:
    size: {value: 4, source: Bow-2000 datasheet}
    topology: full
    bandwidth: {value: 32 GB/s, source: "Cambrian AI 2021: 64 GB/s a link, read as both ways"}
    latency: {value: 0.6 us, estimate: [0.25 us, 1.5 us], note: "0.52 to 0.63 us on Mk1, arXiv:1912.03413"}
    energy: {value: 50 pJ, estimate: [20 pJ, 150 pJ]}
  rack:
    size: {value: 16, source: "Cambrian AI 2021: a torus of up to 64 IPUs"}
    topology: ring
    bandwidth: {value: 32 GB/s, source: "Cambrian AI 2021: 64 GB/s a link, read as both ways"}
    latency: {value: 0.6 us, estimate: [0.25 us, 1.5 us]}
    energy: {value: 50 pJ, estimate: [20 pJ, 150 pJ]}
  cluster:
    topology: ring
    bandwidth: {value: 3.125 GB/s, source: "Bow-2000 datasheet: a 100 GbE gateway link each way for four IPUs"}
    latency: {value: 5 us, estimate: [1 us, 20 us]}
host:
  bandwidth: {value: 3.125 GB/s, source: "Bow-2000 datasheet: 100 GbE for four IPUs"}
compiler:
  strategy: pipeline
  precision: fp16
  accumulate: fp16
  master_weights: fp16
power:
  idle: {value: 100 W, estimate: [50 W, 200 W]}
  flop: {value: 0.8 pJ, estimate: [0.4 pJ, 1.5 pJ], note: "a Bow-2000 is capped at 1,700 W"}
  sram_byte: {value: 1.5 pJ, estimate: [0.5 pJ, 3 pJ]}
  noc_byte: {value: 8 pJ, estimate: [2 pJ, 20 pJ]}
