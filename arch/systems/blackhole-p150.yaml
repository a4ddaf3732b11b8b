base: wormhole-n150
description: Tenstorrent Blackhole p150, one chip of 140 Tensix cores
family: blackhole
software:
  inference: tt-metal
clock: {value: 1.35 GHz, source: Tenstorrent Blackhole specifications}
pe:
  grid: {value: 14x10, source: Tenstorrent Blackhole specifications}
  memory: {value: 1572864 B, source: tt-metal SoC descriptors}
  matrix:
    efficiency: {value: 0.9837, fitted: [0.6, 1], note: host time is 7 to 22% above the profiler's cycles}
    operand_load: {value: 51.49 B/cycle, fitted: [16 B/cycle, 128 B/cycle], note: an unpacker}
noc:
  link_bandwidth: {value: 64 B/cycle, source: tt-isa-documentation}
  buffer: {value: 1 KiB, estimate: [256 B, 4 KiB], note: as many flits as Wormhole}
  header: {value: 64 B, source: "tt-isa-documentation: one header flit"}
  packet_interval: {value: 21 cycles, source: "tt-npe's device model: 128 B move at 6 B a cycle"}
  issue_time: {value: 45.06 cycles, fitted: [10 cycles, 200 cycles], note: a RISC-V core works out each address}
  other_columns: {value: [0, 8, 9], source: "tt-metal SoC descriptors: 17 x 12 routers"}
  other_rows: {value: [0, 1], source: "tt-metal SoC descriptors: 17 x 12 routers"}
memory:
  dram:
    capacity: {value: 32 GiB, source: Tenstorrent Blackhole specifications}
    bandwidth: {value: 512 GB/s, source: Tenstorrent Blackhole specifications}
    efficiency: {value: 0.92, estimate: [0.6, 1], note: as Wormhole}
    controllers:
      value: [0x11+0x0+0x1, 0x2+0x3+0x10, 0x9+0x4+0x8, 0x5+0x6+0x7,
              9x11+9x0+9x1, 9x3+9x2+9x10, 9x8+9x4+9x9, 9x6+9x5+9x7]
      source: "tt-metal SoC descriptors: 8 channels of 3 endpoints, first the one that workers use on NoC 0"
network:
  node:
    bandwidth: {value: 100 GB/s, source: "tt-isa-documentation: an 800G port"}
    efficiency: {value: 0.9, estimate: [0.7, 1], note: its rate of packets binds first}
    two_way_packet_interval: {value: 52.18 ns, fitted: [20 ns, 150 ns]}
    packet_interval: {value: 37.5 ns, estimate: [15 ns, 75 ns], note: as Wormhole}
host:
  bandwidth: {value: 48 GB/s, estimate: [16 GB/s, 63 GB/s], note: PCIe 5 x16}
power:
  idle: {value: 70 W, estimate: [25 W, 150 W], note: the board draws at most 300 W}
  flop: {value: 0.6 pJ, estimate: [0.2 pJ, 1.5 pJ]}
