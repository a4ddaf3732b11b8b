base: cuda
description: Megatron-Core and NeMo
kernels:
  matrix_efficiency: {value: 0.9, fitted: [0.5, 1]}
  attention_efficiency: {value: 0.75, fitted: [0.3, 1]}
  expert_efficiency: {value: 0.6, fitted: [0.1, 1]}
  vector_efficiency: {value: 0.2, fitted: [0.02, 1]}
  gradients: bf16
overlap:
  dp: true
  ep: true
  pp: true
  tp_pieces: {value: 4, estimate: [2, 8], note: a piece for each chip of a usual group}
  pe_share: {value: 0.15, fitted: [0.02, 0.8]}
overhead:
  kernel: {value: 4 us, fitted: [1 us, 40 us], note: launched from Python}
