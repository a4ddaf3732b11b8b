base: llama-3.1-8b
description: Llama 3.2 1B (Meta, 2024)
layers: 16
hidden: 2048
ffn: 8192
tied: true
