base: cuda
description: PyTorch, which launches kernels and NCCL calls one by one from the host
