base: llama-2-7b
description: Llama 2 70B (Meta, 2023)
layers: 80
hidden: 8192
heads: 64
kv_heads: 8
ffn: 28672
