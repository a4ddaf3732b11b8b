base: llama-3.1-8b
description: Llama 3.1 70B (Meta, 2024)
layers: 80
hidden: 8192
heads: 64
ffn: 28672
