base: llama-3.1-8b
description: Mistral 7B v0.2 (Mistral AI, 2023)
vocab: 32000
max_positions: 32768
