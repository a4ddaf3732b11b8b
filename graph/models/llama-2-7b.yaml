description: Llama 2 7B (Meta, 2023)
layers: 32
hidden: 4096
heads: 32
ffn: 11008
vocab: 32000
max_positions: 4096
