# Announced, not shipping. The inner structure is unpublished, and scaled from the GroqChip.
description: NVIDIA Groq 3 LPU, in an LPX rack of 256
family: groq3
software:
  inference: groqware
clock: {value: 1.5 GHz, estimate: [1 GHz, 2 GHz], note: unpublished}
pe:
  grid: {value: 4x1, estimate: [4x1, 8x1], note: as the GroqChip}
  compute_unit: array
  memory: {value: 125 MB, source: "NVIDIA's LPX page: 500 MB"}
  memory_bandwidth: {value: 37.5 TB/s, source: "NVIDIA's LPX page: 150 TB/s"}
  matrix:
    rate:
      fp16: {value: 154 TFLOP/s, estimate: [77 TFLOP/s, 154 TFLOP/s], note: unpublished}
      fp8: {value: 307.5 TFLOP/s, source: "derived from Groq's rack figure: 1.23 PFLOP/s a chip"}
    tile: {value: 1x320x320, estimate: [1x256x256, 1x512x512], note: as the GroqChip}
    operand_load: {value: 5120 B/cycle, estimate: [2560 B/cycle, 25000 B/cycle]}
  vector:
    rate:
      fp32: {value: 320 FLOP/cycle, estimate: [320 FLOP/cycle, 1280 FLOP/cycle]}
      fp16: {value: 640 FLOP/cycle, estimate: [640 FLOP/cycle, 2560 FLOP/cycle]}
      fp8: {value: 1280 FLOP/cycle, estimate: [1280 FLOP/cycle, 5120 FLOP/cycle]}
noc:
  topology: crossbar
  link_bandwidth: {value: 5120 B/cycle, estimate: [5120 B/cycle, 25000 B/cycle], note: as the GroqChip}
  virtual_channels: {value: 1, estimate: [1, 4], note: streams are scheduled and have no queues}
  buffer: {value: 5120 B, estimate: [320 B, 20480 B], note: the stream registers of one slice}
  hop_latency: {value: 45 cycles, estimate: [20 cycles, 100 cycles]}
  ramp_latency: {value: 20 cycles, estimate: [10 cycles, 40 cycles]}
network:
  node:
    size: {value: 256, source: NVIDIA's LPX page}
    topology: switch
    bandwidth: {value: 1.25 TB/s, source: "NVIDIA's LPX page: 2.5 TB/s a chip, both ways; the wiring is unpublished"}
    latency: {value: 300 ns, estimate: [100 ns, 722 ns], note: unpublished}
  cluster:
    topology: switch
    bandwidth: {value: 50 GB/s, estimate: [12.5 GB/s, 200 GB/s]}
    latency: {value: 1 us, estimate: [0.3 us, 5 us]}
host:
  bandwidth: {value: 48 GB/s, estimate: [24 GB/s, 128 GB/s]}
compiler:
  strategy: static
  precision: fp8
