base: cuda-engine
description: vLLM, with its kernels replayed as graphs
