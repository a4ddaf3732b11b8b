# dfsim sweep scenarios/examples/studies/wafer-sram-vs-compute.yaml
#
# A successor to the CS-3 has a wafer's area to spend. Each step trades SRAM for arithmetic in every PE, so that
# the area stays about the same. Which suits training, and which suits serving?
system: cs3
model: llama-3.1-8b
cases:
  train:
    workload: {kind: train, batch: 64, seq_len: 2048}
    mapping: {strategy: weight-streaming}
  serve:
    workload: {kind: decode, batch: 16, seq_len: 2048}
sweep:
  zip:
    system.pe.memory: [96 KiB, 80 KiB, 64 KiB, 48 KiB, 32 KiB, 24 KiB]
    system.pe.matrix.rate.fp16: [4 FLOP/cycle, 11 FLOP/cycle, 18 FLOP/cycle, 25 FLOP/cycle, 32 FLOP/cycle, 36 FLOP/cycle]
