# A small model trains as four replicas on one wafer.
system: cs2
model: {base: gpt2-small, hidden: 256, heads: 4}
workload: {kind: train, batch: 256, seq_len: 1024}
mapping: {strategy: whole-graph, replicas: 4}
