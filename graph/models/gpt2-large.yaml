base: gpt2-small
description: GPT-2 large (Radford et al., 2019)
layers: 36
hidden: 1280
heads: 20
