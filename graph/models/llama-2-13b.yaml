base: llama-2-7b
description: Llama 2 13B (Meta, 2023)
layers: 40
hidden: 5120
heads: 40
ffn: 13824
