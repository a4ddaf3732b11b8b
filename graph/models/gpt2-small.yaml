description: GPT-2 small (Radford et al., 2019)
layers: 12
hidden: 768
heads: 12
vocab: 50257
max_positions: 1024
norm: layer
positions: learned
mlp: plain
tied: true
bias: {qkv: true, out: true, mlp: true}
dropout: true
