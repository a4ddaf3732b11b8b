base: cuda
description: vLLM's releases of 2024
