base: trtllm
description: TensorRT-LLM's releases of 2024
kernels:
  matrix_efficiency: {value: 0.6068, fitted: [0.5, 1]}
overhead:
  step: {value: 0.9435 ms, fitted: [0.05 ms, 5 ms]}
  sample: {value: 13.45 us, fitted: [1 us, 200 us]}
