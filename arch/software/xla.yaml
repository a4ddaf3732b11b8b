description: JAX and XLA on TPUs, as MaxText uses them
parallelisms: [tp, pp, ep, cp, fsdp, virtual_stages, optimizer]
kernels:
  attention_block: {value: 512, estimate: [128, 2048]}
  attention_efficiency: {value: 0.1555, fitted: [0.1, 1]}
  vector_efficiency: {value: 0.09341, fitted: [0.05, 1]}
  activations: bf16
  gradients: bf16
spare_sram: {keeps_activations: true, prefetches: true}
overlap:
  dp: true
  pp: true
  tp_pieces: {value: 4, estimate: [1, 8]}
overhead:
  kernel: {value: 1 us, estimate: [0.2 us, 5 us]}
  collective: {value: 3 us, estimate: [1 us, 20 us]}
  step: {value: 0.3 ms, estimate: [0.05 ms, 2 ms]}
