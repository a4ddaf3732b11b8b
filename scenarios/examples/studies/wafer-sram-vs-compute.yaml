# dfsim sweep scenarios/examples/studies/wafer-sram-vs-compute.yaml --show area_m2
#
# A successor to the CS-3 has the same wafer to spend. Each step trades SRAM for arithmetic in every PE, at equal
# area; the CS-3 itself has 48 KiB and 16 FLOP a cycle. Which suits training, and which suits serving?
system: {base: cs3, pe.matrix.rate.cb16: null}
model: llama-3.1-8b
chips: auto
cases:
  train:
    workload: {kind: train, batch: 64, seq_len: 2048}
    mapping: {strategy: weight-streaming}
  serve:
    workload: {kind: decode, batch: 16, seq_len: 2048}
sweep:
  zip:
    system.pe.memory: {from: 24 KiB, to: 64 KiB, step: 8 KiB}
    system.pe.matrix.rate.fp16: [29.4 FLOP/cycle, 24.9 FLOP/cycle, 20.5 FLOP/cycle, 16 FLOP/cycle, 11.5 FLOP/cycle, 7.1 FLOP/cycle]
pareto: {tokens_per_s: max, chips: min, within: case}
