description: Tenstorrent Wormhole n150, one chip of 72 Tensix cores
family: wormhole
software:
  inference: tt-metal
clock: {value: 1 GHz, source: Tenstorrent Wormhole specifications}
pe:
  grid: {value: 8x9, source: Tenstorrent Wormhole specifications}
  compute_unit: core
  memory: {value: 1499136 B, source: tt-metal SoC descriptors}
  reserved: {value: 100 KiB, estimate: [32 KiB, 200 KiB], note: firmware and kernels}
  memory_bandwidth: {value: 256 B/cycle, source: "tt-isa-documentation: 16 banks of 16 B"}
  gather_rate: {value: 2.517 B/cycle, fitted: [1 B/cycle, 16 B/cycle], note: a paged cache}
  matrix:
    # One pass; the passes below are the default fidelity of each format.
    rate:
      fp32: {value: 4096 FLOP/cycle, source: "tt-metal GEMM_FLOPS report; its operands are narrowed on the way in"}
      bf16: {value: 4096 FLOP/cycle, source: tt-metal GEMM_FLOPS report}
      fp16: {value: 4096 FLOP/cycle, source: tt-metal GEMM_FLOPS report}
      fp8: {value: 4096 FLOP/cycle, source: tt-metal GEMM_FLOPS report}
      bfp8: {value: 4096 FLOP/cycle, source: tt-metal GEMM_FLOPS report}
      bfp4: {value: 4096 FLOP/cycle, source: tt-metal GEMM_FLOPS report}
    passes:
      fp32: {value: 4, source: "Tenstorrent specifications: the peak rates by format"}
      bf16: {value: 4, source: "Tenstorrent specifications: the peak rates by format"}
      fp16: {value: 4, source: "Tenstorrent specifications: the peak rates by format"}
      bfp8: {value: 2, source: "Tenstorrent specifications: the peak rates by format"}
    tile: {value: 32x32x32, source: tt-metal GEMM_FLOPS report}
    efficiency: {value: 0.9201, fitted: [0.6, 1], note: host time is 7 to 22% above the profiler's cycles}
    attention_efficiency: {value: 0.3461, fitted: [0.2, 1]}
    tile_overhead: {value: 3.182 cycles, fitted: [0 cycles, 16 cycles]}
    operand_load: {value: 43.43 B/cycle, fitted: [16 B/cycle, 128 B/cycle], note: an unpacker}
  vector:
    rate:
      fp32: {value: 64 FLOP/cycle, source: "tt-isa-documentation: 32 lanes"}
    efficiency: {value: 0.1, estimate: [0.01, 1]}
noc:
  topology: dual-torus
  link_bandwidth: {value: 32 B/cycle, source: tt-isa-documentation}
  virtual_channels: {value: 4, estimate: [2, 16], note: "of the 16 in tt-isa-documentation, those that one kind of traffic may take"}
  buffer: {value: 512 B, estimate: [128 B, 2 KiB], note: "its share of an input port's 2 KiB, tt-isa-documentation"}
  link_efficiency: {value: 0.9536, fitted: [0.85, 1], note: "tt-npe's device model has 30 B a cycle"}
  hop_latency: {value: 9 cycles, source: tt-isa-documentation}
  ramp_latency: {value: 5 cycles, source: tt-isa-documentation}
  header: {value: 32 B, source: "tt-isa-documentation: one header flit"}
  packet_interval: {value: 23 cycles, source: "tt-npe's device model: 128 B move at 5.5 B a cycle"}
  read_latency: {value: 217.4 cycles, fitted: [50 cycles, 800 cycles], note: one figure for reads from L1 and from DRAM}
  issue_time: {value: 60.31 cycles, fitted: [10 cycles, 200 cycles], note: a RISC-V core works out each address}
  other_columns: {value: [0, 5], source: tt-metal SoC descriptors}
  other_rows: {value: [0, 6, 11], source: "tt-metal SoC descriptors; which row is harvested varies"}
memory:
  dram:
    capacity: {value: 12 GiB, source: Tenstorrent Wormhole specifications}
    bandwidth: {value: 288 GB/s, source: Tenstorrent Wormhole specifications}
    efficiency: {value: 0.92, source: "tt-isa-documentation: well-placed readers get 265 GB/s"}
    controllers:
      value: [0x11+0x0, 0x1, 0x5+0x6, 0x7, 5x1+5x0, 5x11, 5x2+5x10, 5x9, 5x8+5x4, 5x3, 5x5+5x6, 5x7]
      source: "tt-metal SoC descriptors: 6 channels of 2 banks; a channel's third endpoint counts with its first bank"
    energy: {value: 60 pJ, estimate: [40 pJ, 100 pJ]}
network:
  node:
    topology: ring
    bandwidth: {value: 25 GB/s, source: "tt-metal Ethernet guide: two links of 100 Gb/s between neighbours"}
    latency: {value: 650 ns, source: "tt-metal Ethernet guide: a ring hop"}
    efficiency: {value: 0.3367, fitted: [0.2, 1]}
    packet: {value: 2 KiB, estimate: [1088 B, 4 KiB], note: a tile in bf16}
    packet_interval: {value: 37.5 ns, estimate: [15 ns, 125 ns], note: 75 ns on each of two links}
    two_way_packet_interval: {value: 61.5 ns, estimate: [15 ns, 125 ns], note: 123 ns on each of two links}
    energy: {value: 80 pJ, estimate: [30 pJ, 200 pJ]}
host:
  bandwidth: {value: 24 GB/s, estimate: [8 GB/s, 31.5 GB/s], note: PCIe 4 x16}
compiler:
  strategy: tiled
  precision: bf16
  accumulate: bf16
power:
  idle: {value: 40 W, estimate: [15 W, 80 W], note: the board draws at most 160 W}
  flop: {value: 1 pJ, estimate: [0.3 pJ, 2 pJ]}
  sram_byte: {value: 2 pJ, estimate: [0.5 pJ, 5 pJ]}
  noc_byte: {value: 1 pJ, estimate: [0.3 pJ, 3 pJ]}
