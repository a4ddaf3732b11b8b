base: qwen3-30b-a3b
description: Qwen3 235B-A22B (Alibaba, 2025)
layers: 94
hidden: 4096
heads: 64
ffn: 12288
experts: {ffn: 1536}
