base: cuda
description: LLM Foundry, on PyTorch's FSDP
kernels:
  softmax_efficiency: {value: 0.04269, fitted: [0.03, 1], note: kernels that are older than the H100}
  vector_efficiency: {value: 0.4244, fitted: [0.01, 1]}
  gradients: bf16
overlap:
  dp: true
  pe_share: {value: 0.7936, fitted: [0.02, 0.8]}
