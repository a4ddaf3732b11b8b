# The embedding takes an IPU of its own. The other one holds layers until its SRAM is full.
system: bow
model: gpt2-small
workload: {kind: train, batch: 64, seq_len: 1024}
mapping: {micro_batch: 1, recompute: full, optimizer: resident, place: {weights: sram, activations: sram}}
cases:
  one IPU: {chips: 1, model.layers: 1}
  two IPUs:
    chips: 2
    mapping.pp: 2
    sweep: {model.layers: [1, 4, 6, 8, 10]}
