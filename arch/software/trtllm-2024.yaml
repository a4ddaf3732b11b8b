base: cuda
description: TensorRT-LLM's releases of 2024
