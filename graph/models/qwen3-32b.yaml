description: Qwen3 32B (Alibaba, 2025)
layers: 64
hidden: 5120
heads: 64
kv_heads: 8
head_dim: 128
ffn: 25600
vocab: 151936
max_positions: 40960
qk_norm: true
