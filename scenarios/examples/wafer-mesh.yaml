# Llama 3.1 70B answers one user on four wafers, one operator at a time. Try chips=6, which leaves room for smaller squares.
system: cs3
chips: 4
model: llama-3.1-70b
workload: {kind: generate, seq_len: 1024, output_len: 256}
mapping: {strategy: mesh}
