base: cuda-engine
description: TensorRT-LLM, with its kernels replayed as graphs
