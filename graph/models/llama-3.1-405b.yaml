base: llama-3.1-8b
description: Llama 3.1 405B (Meta, 2024)
layers: 126
hidden: 16384
heads: 128
ffn: 53248
