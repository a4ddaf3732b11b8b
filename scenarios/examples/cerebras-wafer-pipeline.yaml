# Llama 3.1 70B decodes on a pipeline of wafers, which hold its weights and cache.
system: cs3
chips: 6
model: llama-3.1-70b
workload: {kind: decode, batch: 8, seq_len: 4096}
mapping: {strategy: whole-graph, pp: 6}
