description: SambaNova SN40L, one RDU of two dies with HBM
family: sn40l
software:
  inference: sambaflow-fused
clock: {value: 1.6 GHz, estimate: [1.2 GHz, 2 GHz], note: "below 2 GHz, arXiv:2405.07518; rates are given without it"}
pe:
  grid: {value: 40x26, source: "arXiv:2405.07518: 1,040 PCUs and PMUs; the shape is assumed"}
  compute_unit: PCU
  memory_unit: PMU
  memory: {value: 512 KiB, source: "arXiv:2405.07518: 520 MB in all"}
  memory_bandwidth: {value: 300 GB/s, estimate: [200 GB/s, 600 GB/s], note: hundreds of TB/s in all}
  matrix:
    rate:
      fp32: {value: 153 GFLOP/s, estimate: [76 GFLOP/s, 307 GFLOP/s]}
      bf16: {value: 613.5 GFLOP/s, source: "arXiv:2405.07518: 638 TFLOP/s an RDU"}
    tile: {value: 1x1x32, estimate: [1x1x16, 1x1x32], note: the lanes of a PCU}
    efficiency: {value: 0.8, estimate: [0.3, 1]}
  vector:
    rate:
      fp32: {value: 76 GFLOP/s, estimate: [30 GFLOP/s, 307 GFLOP/s]}
      bf16: {value: 153 GFLOP/s, estimate: [60 GFLOP/s, 613 GFLOP/s]}
noc:
  topology: mesh
  link_bandwidth: {value: 64 B/cycle, estimate: [32 B/cycle, 128 B/cycle], note: one vector a cycle}
  virtual_channels: {value: 2, estimate: [1, 8]}
  buffer: {value: 256 B, estimate: [128 B, 1 KiB], note: it has credits at each hop; four vectors cover their return}
  hop_latency: {value: 2 cycles, estimate: [1 cycle, 4 cycles]}
memory:
  hbm:
    capacity: {value: 64 GiB, source: "arXiv:2405.07518"}
    bandwidth: {value: 1.6 TB/s, estimate: [1.6 TB/s, 2 TB/s], note: "Hot Chips 2024 gives 1.6; arXiv:2405.07518 gives 1.8 and about 2"}
    latency: {value: 150 ns, estimate: [80 ns, 500 ns]}
    efficiency: {value: 0.9486, fitted: [0.7, 1], note: "about 85% of 1.8 TB/s, arXiv:2405.07518"}
    energy: {value: 32 pJ, estimate: [25 pJ, 60 pJ]}
  ddr:
    capacity: {value: 1.5 TB, source: "arXiv:2405.07518"}
    bandwidth: {value: 100 GB/s, estimate: [100 GB/s, 200 GB/s], note: "Hot Chips 2024 gives 100; arXiv:2405.07518 gives 200"}
    latency: {value: 150 ns, estimate: [80 ns, 500 ns]}
    energy: {value: 150 pJ, estimate: [80 pJ, 250 pJ]}
    automatic: false
network:
  node:
    size: {value: 16, source: SambaNova glossary}
    topology: full
    bandwidth: {value: 25 GB/s, estimate: [10 GB/s, 100 GB/s], note: "unpublished; the 10 peer ports are taken as all-to-all"}
    latency: {value: 1 us, estimate: [0.2 us, 5 us]}
    energy: {value: 50 pJ, estimate: [20 pJ, 150 pJ]}
  cluster:
    topology: switch
    bandwidth: {value: 25 GB/s, estimate: [6 GB/s, 50 GB/s], note: Ethernet}
    latency: {value: 5 us, estimate: [2 us, 20 us]}
host:
  bandwidth: {value: 32 GB/s, estimate: [16 GB/s, 64 GB/s], note: PCIe}
compiler:
  strategy: sections
  precision: bf16
power:
  idle: {value: 400 W, estimate: [200 W, 550 W], note: "a rack of 16 averages 10 kW, second-hand"}
  flop: {value: 0.5 pJ, estimate: [0.3 pJ, 1 pJ]}
  sram_byte: {value: 1 pJ, estimate: [0.3 pJ, 3 pJ]}
  noc_byte: {value: 0.5 pJ, estimate: [0.1 pJ, 2 pJ]}
