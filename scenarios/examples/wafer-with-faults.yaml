# Training on a wafer with 1% of its PEs and links dead, and a few PEs slow.
system:
  base: cs2
  faults: {dead_pe_share: 0.01, dead_link_share: 0.01, slow_pes: [10x10, 400x300], slowdown: 1.5}
model: gpt2-small
workload: {kind: train, batch: 16}
mapping: {strategy: whole-graph}
