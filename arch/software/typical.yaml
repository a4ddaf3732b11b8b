# Each value lies near the median of the profiles that are fitted, and each range spans most of them.
base: ideal
description: the middle of the fitted software, for a design that names none
kernels:
  matrix_efficiency: {value: 0.9, estimate: [0.75, 1]}
  attention_efficiency: {value: 0.6, estimate: [0.15, 0.8]}
  cache_efficiency: {value: 0.9, estimate: [0.4, 1]}
overlap:
  tp_pieces: 4
memory:
  reserved_share: {value: 0.02, estimate: [0, 0.1]}
overhead:
  kernel: {value: 2 us, estimate: [1 us, 5 us]}
  collective: {value: 7 us, estimate: [2 us, 50 us]}
  step: {value: 0.3 ms, estimate: [0.05 ms, 2 ms]}
  sample: {value: 5 us, estimate: [1 us, 60 us]}
