base: cuda
description: Megatron-LM before it overlapped communication
parallelisms: [tp, pp, virtual_stages]
kernels:
  attention_efficiency: {value: 0.4564, fitted: [0.2, 1]}
  vector_efficiency: {value: 0.06070, fitted: [0.02, 1]}
