base: cuda
description: what today's serving engines on GPUs share
kernels:
  matrix_efficiency: {value: 0.8515, fitted: [0.6, 1]}
memory:
  reserved_share: {value: 0.05, estimate: [0.02, 0.1], note: with its graphs and the allocator's slack}
overhead:
  collective: {value: 4153 cycles, fitted: [1000 cycles, 10000 cycles], note: an all-reduce of their own}
  step: {value: 0.3 ms, estimate: [0.05 ms, 2 ms], note: what scheduling does not hide}
  sample: {value: 5 us, estimate: [1 us, 30 us]}
collectives:
  eager_efficiency: 1
  algorithms: [direct]
