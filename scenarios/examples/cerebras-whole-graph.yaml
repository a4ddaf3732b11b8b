# GPT-2 small trains with all its kernels resident on one wafer.
system: cs2
model: gpt2-small
workload: {kind: train, batch: 256, seq_len: 1024}
mapping: {strategy: whole-graph}
