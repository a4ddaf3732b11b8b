# Wider layers do more for each token that streams through a section, and need more sections.
system: sn30
model: gpt2-small
workload: {kind: train, batch: 16, seq_len: 1024}
mapping: {pe_budget: 640, micro_batch: 16, recompute: none}
sweep:
  mapping.level: [O1, O3]
  zip:
    model.hidden: [768, 1280, 1600, 4096]
    model.heads: [12, 20, 25, 32]
