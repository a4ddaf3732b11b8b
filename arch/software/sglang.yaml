base: cuda-engine
description: SGLang, with its kernels replayed as graphs
