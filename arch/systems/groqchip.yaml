# A PE is one of the four 320x320 arrays, with a quarter of the vector lanes, SRAM and streams.
description: Groq GroqChip, the first-generation LPU
family: groq
software:
  inference: groqware
clock: {value: 900 MHz, source: GroqChip product brief v1.5}
pe:
  grid: {value: 4x1, source: "Abts et al., ISCA 2020"}
  compute_unit: array
  memory: {value: 57.5 MB, source: "GroqChip product brief v1.5: 230 MB"}
  memory_bandwidth: {value: 20 TB/s, source: "GroqChip product brief v1.5: 80 TB/s"}
  matrix:
    rate:
      fp16: {value: 47 TFLOP/s, source: "GroqChip product brief v1.5: 188 TFLOP/s"}
      int8: {value: 187.5 TOP/s, source: "GroqChip product brief v1.5: 750 TOP/s"}
    tile: {value: 1x320x320, source: "Abts et al., ISCA 2022"}
    operand_load: {value: 2560 B/cycle, estimate: [2560 B/cycle, 5120 B/cycle], note: "an array loads in under 40 cycles, Abts et al., ISCA 2020"}
    swap_time: {value: 72.46 cycles, fitted: [20 cycles, 200 cycles], note: "the array drains: an instruction alone takes 20 cycles to pass through"}
  vector:
    rate:
      fp32: {value: 320 FLOP/cycle, source: "Abts et al., ISCA 2020: four ALUs make one fp32 lane"}
      fp16: {value: 640 FLOP/cycle, source: "Abts et al., ISCA 2020"}
      int8: {value: 1280 FLOP/cycle, source: "Abts et al., ISCA 2020: 5,120 ALUs"}
noc:
  topology: crossbar
  link_bandwidth: {value: 5120 B/cycle, source: "Abts et al., ISCA 2020: 64 streams of 320 lanes"}
  virtual_channels: {value: 1, estimate: [1, 4], note: streams are scheduled and have no queues}
  buffer: {value: 5120 B, estimate: [320 B, 20480 B], note: the stream registers of one slice}
  hop_latency: {value: 45 cycles, estimate: [20 cycles, 100 cycles], note: one stream register a cycle across half the chip}
  ramp_latency: {value: 20 cycles, source: "Abts et al., ISCA 2020: an instruction's way through a slice"}
network:
  node:
    size: {value: 8, source: "Abts et al., ISCA 2022"}
    topology: full
    bandwidth: {value: 12.5 GB/s, source: "Abts et al., ISCA 2022: 4 lanes at 25 Gb/s"}
    latency: {value: 722 ns, source: "Abts et al., ISCA 2022, in its all-reduce estimate; its Table 2 measures 241 ns"}
    energy: {value: 50 pJ, estimate: [20 pJ, 150 pJ]}
  # The Dragonfly's global links, of which a hand-on between nodes takes one hop.
  rack:
    topology: switch
    bandwidth: {value: 12.5 GB/s, source: "Abts et al., ISCA 2022: 4 lanes at 25 Gb/s"}
    latency: {value: 722 ns, source: "Abts et al., ISCA 2022"}
    energy: {value: 50 pJ, estimate: [20 pJ, 150 pJ]}
host:
  bandwidth: {value: 24 GB/s, source: groq/groqflow's estimator}
  latency: {value: 10 us, source: groq/groqflow's estimator}
compiler:
  strategy: static
  precision: int8
power:
  idle: {value: 90 W, estimate: [40 W, 185 W], note: "185 W average and 215 W TDP, GroqChip product brief v1.5"}
  flop: {value: 0.3 pJ, estimate: [0.15 pJ, 0.7 pJ]}
  sram_byte: {value: 1.5 pJ, estimate: [0.5 pJ, 4 pJ]}
  noc_byte: {value: 2 pJ, estimate: [0.5 pJ, 6 pJ]}
