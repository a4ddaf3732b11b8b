base: cuda
description: LLM Foundry, on PyTorch's FSDP
