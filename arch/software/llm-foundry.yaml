base: cuda
description: LLM Foundry, on PyTorch's FSDP
parallelisms: [fsdp]
kernels:
  softmax_efficiency: {value: 0.04826, fitted: [0.03, 1], note: kernels that are older than the H100}
  vector_efficiency: {value: 0.03740, fitted: [0.01, 0.1], note: element-wise steps that are not fused}
  gradients: bf16
overlap:
  dp: true
  pe_share: {value: 0.7909, fitted: [0.02, 0.8]}
