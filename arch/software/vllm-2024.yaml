base: cuda-engine
description: vLLM's releases of 2024
overhead:
  step: {value: 1.471 ms, fitted: [0.1 ms, 10 ms]}
  sample: {value: 70.53 us, fitted: [2 us, 400 us]}
kernels:
  row_rate: {value: 7.151 B/cycle, fitted: [2 B/cycle, 64 B/cycle], note: loads of one value at a time}
