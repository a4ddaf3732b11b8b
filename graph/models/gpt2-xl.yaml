base: gpt2-small
description: GPT-2 XL (Radford et al., 2019)
layers: 48
hidden: 1600
heads: 25
