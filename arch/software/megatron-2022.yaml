base: cuda
description: Megatron-LM before it overlapped communication
kernels:
  matrix_efficiency: {value: 0.95, fitted: [0.5, 1]}
  attention_efficiency: {value: 0.7, fitted: [0.2, 1]}
  vector_efficiency: {value: 0.1, fitted: [0.02, 1]}
