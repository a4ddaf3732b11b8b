# Weight streaming runs a model that the wafer cannot hold. With a small batch it waits for the weights.
system: cs2
model: llama-2-7b
workload: {kind: train, seq_len: 2048}
cases:
  resident: {mapping.strategy: whole-graph}
  streamed: {mapping.strategy: weight-streaming}
sweep: {workload.batch: [1, 64]}
