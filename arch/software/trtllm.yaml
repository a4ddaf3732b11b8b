base: cuda
description: TensorRT-LLM, with its kernels replayed as graphs
