description: Llama 3.1 8B (Meta, 2024)
layers: 32
hidden: 4096
heads: 32
kv_heads: 8
ffn: 14336
vocab: 128256
max_positions: 131072
