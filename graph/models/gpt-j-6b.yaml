description: GPT-J 6B (EleutherAI, 2021)
layers: 28
hidden: 4096
heads: 16
vocab: 50400
max_positions: 2048
norm: layer
norm_place: shared
mlp: plain
bias: {mlp: true, head: true}
