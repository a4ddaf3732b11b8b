description: Phi-3 mini with its long context (Microsoft, 2024)
layers: 32
hidden: 3072
heads: 32
ffn: 8192
vocab: 32064
max_positions: 131072
