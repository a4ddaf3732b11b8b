base: cuda
description: SGLang, with its kernels replayed as graphs
