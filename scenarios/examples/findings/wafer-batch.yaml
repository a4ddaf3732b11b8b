# The pipeline of kernels fills and drains once a step, which a large batch amortises.
system: cs2
model: gpt2-small
workload: {kind: train, seq_len: 1024}
mapping: {strategy: whole-graph, pe_budget: 307840, chunk: 128}
sweep: {workload.batch: [12, 25, 200, 400]}
