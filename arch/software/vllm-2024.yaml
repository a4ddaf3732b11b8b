base: vllm
description: vLLM's releases of 2024
kernels:
  vector_efficiency: {value: 0.03625, fitted: [0.01, 0.5]}
  expert_efficiency: {value: 0.5, fitted: [0.1, 1]}
  cache_efficiency: {value: 0.8, fitted: [0.2, 1]}
overhead:
  step: {value: 2 ms, fitted: [0.1 ms, 10 ms]}
  sample: {value: 50 us, fitted: [2 us, 400 us]}
