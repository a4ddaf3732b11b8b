base: qwen3-32b
description: Qwen3 30B-A3B (Alibaba, 2025)
layers: 48
hidden: 2048
heads: 32
kv_heads: 4
ffn: 6144
experts: {count: 128, active: 8, ffn: 768}
