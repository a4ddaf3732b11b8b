description: Falcon 7B (TII, 2023)
layers: 32
hidden: 4544
heads: 71
kv_heads: 1
vocab: 65024
max_positions: 2048
norm: layer
norm_place: shared
mlp: plain
tied: true
