# O0 and O1 reuse one decoder's sections for every layer, while O3 cuts the whole graph.
system: sn30
model: gpt2-small
workload: {kind: train, batch: 16, seq_len: 1024}
mapping: {pe_budget: 640, micro_batch: 16, recompute: none}
sweep:
  mapping.level: [O0, O1, O3]
  model.layers: [12, 24]
