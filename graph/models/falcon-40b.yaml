base: falcon-7b
description: Falcon 40B (TII, 2023)
layers: 60
hidden: 8192
heads: 128
kv_heads: 8
norm_place: parallel
