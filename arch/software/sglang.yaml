base: cuda-engine
description: SGLang, with its kernels replayed as graphs
kernels:
  expert_efficiency: {value: 0.6136, fitted: [0.2, 1], note: a grouped product in Triton}
