base: cuda
description: Megatron-LM before it overlapped communication
