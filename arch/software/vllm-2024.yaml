base: cuda-engine
description: vLLM's releases of 2024
overhead:
  step: {value: 1.462 ms, fitted: [0.1 ms, 10 ms]}
  sample: {value: 70.72 us, fitted: [2 us, 400 us]}
kernels:
  row_rate: {value: 9.078 B/cycle, fitted: [2 B/cycle, 64 B/cycle], note: loads of one value at a time}
