# Every section loads its weights once a step, whatever the batch. Narrow formats halve what it moves.
system: sn30
model: gpt2-small
workload: {kind: train, seq_len: 1024}
mapping: {level: O3, pe_budget: 640}
sweep:
  workload.precision: [fp32, bf16]
  workload.batch: [1, 4, 16]
