description: DeepSeek-V3 without its extra prediction layer (DeepSeek, 2024)
layers: 61
hidden: 7168
heads: 128
head_dim: 128
ffn: 18432
vocab: 129280
max_positions: 163840
latent: {kv_rank: 512, q_rank: 1536, rope_dim: 64}
experts: {count: 256, active: 8, ffn: 2048, shared: 1, dense_layers: 3}
