base: cuda
description: Megatron-Core and NeMo
parallelisms: [tp, pp, ep, cp, fsdp, virtual_stages, optimizer]
sequence_parallel: true
kernels:
  attention_efficiency: {value: 0.3688, fitted: [0.3, 1]}
  vector_efficiency: {value: 0.02891, fitted: [0.02, 1]}
  gradients: bf16
overlap:
  dp: true
  ep: true
  pp: true
  tp_pieces: {value: 4, estimate: [2, 8], note: a piece for each chip of a usual group}
  pe_share: {value: 0.4137, fitted: [0.02, 0.8]}
overhead:
  kernel: {value: 3.073 us, fitted: [1 us, 40 us], note: launched from Python}
  experts: {value: 0.5979 ms, fitted: [0.05 ms, 3 ms], note: with the sorting of tokens}
