base: cuda
description: vLLM, with its kernels replayed as graphs
