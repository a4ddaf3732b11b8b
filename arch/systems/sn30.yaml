description: SambaNova SN30, one RDU of 8 tiles
family: sn30
software:
  inference: sambaflow
clock: {value: 1.6 GHz, estimate: [1 GHz, 2 GHz], note: unpublished; rates are given without it}
pe:
  grid: {value: 40x32, source: "ALCF testbed table: 1,280 PCUs; the shape is assumed"}
  compute_unit: PCU
  memory_unit: PMU
  memory: {value: 512 KiB, source: "Peng et al., ICPE 2024, for the SN10"}
  memory_bandwidth: {value: 234 GB/s, estimate: [100 GB/s, 400 GB/s], note: "the SN10's 150 TB/s over 640 PMUs, second-hand"}
  matrix:
    rate:
      fp32: {value: 134 GFLOP/s, estimate: [67 GFLOP/s, 269 GFLOP/s]}
      bf16: {value: 537.5 GFLOP/s, estimate: [515 GFLOP/s, 537.5 GFLOP/s], note: "688 TFLOP/s an RDU, second-hand; ALCF lists over 660"}
    tile: {value: 1x1x32, estimate: [1x1x16, 1x1x32], note: the lanes of a PCU}
  vector:
    rate:
      fp32: {value: 67 GFLOP/s, estimate: [30 GFLOP/s, 270 GFLOP/s]}
      bf16: {value: 134 GFLOP/s, estimate: [60 GFLOP/s, 540 GFLOP/s]}
noc:
  topology: mesh
  link_bandwidth: {value: 64 B/cycle, estimate: [32 B/cycle, 128 B/cycle], note: one vector a cycle}
  virtual_channels: {value: 2, estimate: [1, 8]}
  buffer: {value: 256 B, estimate: [128 B, 1 KiB], note: it has credits at each hop; four vectors cover their return}
  hop_latency: {value: 2 cycles, estimate: [1 cycle, 4 cycles]}
memory:
  ddr:
    capacity: {value: 1 TB, estimate: [0.5 TB, 1.5 TB], note: second-hand}
    bandwidth: {value: 200 GB/s, source: "arXiv:2601.19904"}
    latency: {value: 150 ns, estimate: [80 ns, 500 ns]}
    efficiency: {value: 0.8956, fitted: [0.3, 1], note: "the SN10 streams 100 of 154 GB/s, Peng et al."}
network:
  # The innermost group is the two-RDU module; four of them make a DataScale node.
  node:
    size: {value: 2, source: "SambaNova SN30 transition guide"}
    topology: full
    bandwidth: {value: 100 GB/s, estimate: [25 GB/s, 200 GB/s], note: unpublished}
    latency: {value: 1 us, estimate: [0.3 us, 5 us]}
  chassis:
    size: {value: 4, source: "SambaNova SN30 transition guide"}
    topology: switch
    bandwidth: {value: 25 GB/s, estimate: [8 GB/s, 64 GB/s], note: "unpublished; taken as the payload of a PCIe 4 x16 link"}
    latency: {value: 2 us, estimate: [1 us, 10 us]}
  cluster:
    topology: switch
    bandwidth: {value: 12.5 GB/s, estimate: [3 GB/s, 50 GB/s], note: "Ethernet, taken as 100 Gb/s an RDU"}
    latency: {value: 5 us, estimate: [2 us, 20 us]}
host:
  bandwidth: {value: 32 GB/s, estimate: [16 GB/s, 64 GB/s], note: PCIe}
compiler:
  strategy: sections
  precision: bf16
