description: gpt-oss-120b (OpenAI, 2025)
layers: 36
hidden: 2880
heads: 64
kv_heads: 8
head_dim: 64
ffn: 2880
vocab: 201088
max_positions: 131072
sinks: true
bias: {qkv: true, out: true, mlp: true, router: true}
window: {tokens: 128, layers: [1, 0]}
experts: {count: 128, active: 4}
