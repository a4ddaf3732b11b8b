base: wormhole-n150
description: Tenstorrent Grayskull e75, one chip of 96 Tensix cores
family: grayskull
software:
  inference: tt-metal-early
pe:
  grid: {value: 8x12, source: "Tenstorrent Grayskull specifications; columns and rows as the matmul benchmarks name them"}
  memory: {value: 1 MiB, source: tt-metal SoC descriptors}
  matrix:
    rate:
      fp32: {value: 2048 FLOP/cycle, estimate: [2048 FLOP/cycle, 2304 FLOP/cycle], note: the vendor's peak implies the upper figure}
      bf16: {value: 2048 FLOP/cycle, estimate: [2048 FLOP/cycle, 2304 FLOP/cycle]}
      fp16: {value: 2048 FLOP/cycle, estimate: [2048 FLOP/cycle, 2304 FLOP/cycle]}
      fp8: {value: 2048 FLOP/cycle, estimate: [2048 FLOP/cycle, 2304 FLOP/cycle]}
      bfp8: {value: 2048 FLOP/cycle, estimate: [2048 FLOP/cycle, 2304 FLOP/cycle]}
      bfp4: {value: 2048 FLOP/cycle, estimate: [2048 FLOP/cycle, 2304 FLOP/cycle]}
    efficiency: {value: 0.9899, fitted: [0.6, 1]}
    tile_overhead: {value: 24.63 cycles, fitted: [0 cycles, 64 cycles]}
    operand_load: {value: 21.84 B/cycle, fitted: [8 B/cycle, 64 B/cycle], note: an unpacker}
noc:
  link_bandwidth: {value: 32 B/cycle, estimate: [16 B/cycle, 32 B/cycle], note: as Wormhole}
  other_columns: {value: [0, 5, 10, 11], source: "tt-metal SoC descriptors: 13 x 12 routers, here turned on their side"}
  other_rows: {value: [0], source: "tt-metal SoC descriptors: 13 x 12 routers, here turned on their side"}
memory:
  dram:
    capacity: {value: 8 GiB, source: Tenstorrent Grayskull specifications}
    bandwidth: {value: 102 GB/s, source: Tenstorrent Grayskull specifications}
    efficiency: {value: 0.4700, fitted: [0.2, 1]}
    access_time: {value: 209.0 ns, fitted: [20 ns, 1 us]}
    controllers:
      value: [0x1, 0x4, 0x7, 0x10, 5x1, 5x4, 5x7, 5x10]
      source: "tt-metal, Saturating DRAM bandwidth: 8 channels; the places are assumed"
    energy: {value: 60 pJ, estimate: [20 pJ, 400 pJ]}
network: null
host:
  bandwidth: {value: 8 GB/s, estimate: [2 GB/s, 31.5 GB/s], note: PCIe 4 x16}
power:
  idle: {value: 22.47 W, fitted: [5 W, 30 W], note: the chip's own telemetry; the board draws at most 75 W}
  flop: {value: 0.2 pJ, estimate: [0.05 pJ, 1 pJ]}
  sram_byte: {value: 1 pJ, estimate: [0.3 pJ, 5 pJ]}
