# DeepSeek-V3 decodes on 32 GPUs. Each has its own sequences and 8 experts a layer, of which one is in demand.
system: h100
chips: 32
model: deepseek-v3
workload: {kind: decode, batch: 2048, seq_len: 4096, weights: fp8, expert_skew: 3}
mapping: {dp: 32, ep: 32}
