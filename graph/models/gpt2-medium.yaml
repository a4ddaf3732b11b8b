base: gpt2-small
description: GPT-2 medium (Radford et al., 2019)
layers: 24
hidden: 1024
heads: 16
