# The fullest IPU sets the rate, a small batch is mostly fill and drain, and wide partial sums cost time.
system: bow
chips: 4
model: gpt2-small
workload: {kind: train, batch: 512, seq_len: 1024}
mapping: {pp: 4, micro_batch: 1, recompute: full}
cases:
  even: {mapping.layers_per_stage: [0, 4, 4, 4]}
  last is fullest: {mapping.layers_per_stage: [0, 3, 3, 6]}
  first is fullest: {mapping.layers_per_stage: [0, 6, 5, 1]}
  batch of 2: {workload.batch: 2}
  batch of 4: {workload.batch: 4}
  fp32 sums: {workload.accumulate: fp32}
