base: cuda
description: LLM Foundry, on PyTorch's FSDP
kernels:
  matrix_efficiency: {value: 0.9, fitted: [0.5, 1]}
  attention_efficiency: {value: 0.6, fitted: [0.15, 1]}
  vector_efficiency: {value: 0.1, fitted: [0.01, 1]}
  gradients: bf16
overlap:
  dp: true
  pe_share: {value: 0.15, fitted: [0.02, 0.8]}
