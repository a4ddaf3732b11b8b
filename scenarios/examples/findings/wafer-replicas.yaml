# Copies of a small model use the PEs that one leaves idle. Each one added has gradients to exchange.
system: cs2
model: {base: gpt2-small, hidden: 256, heads: 4}
workload: {kind: train, batch: 256, seq_len: 1024}
mapping: {strategy: whole-graph}
sweep: {mapping.replicas: [1, 2, 4, 8]}
