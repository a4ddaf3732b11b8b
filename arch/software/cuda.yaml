description: the libraries that all software on NVIDIA's GPUs shares
kernels:
  attention_block: {value: 128, source: "arXiv:2307.08691: the blocks of FlashAttention-2"}
  attention_efficiency: {value: 0.8320, fitted: [0.3, 1]}
  attention_ramp: {value: 2 us, fitted: [0.2 us, 8 us]}
  expert_efficiency: {value: 0.4796, fitted: [0.2, 1]}
  vector_efficiency: {value: 0.05755, fitted: [0.02, 1]}
  splits_rows: false
  activations: bf16
spare_sram:
  keeps_activations: true
memory:
  reserved_share: {value: 0.02, estimate: [0.01, 0.05], note: the CUDA context and NCCL's buffers}
overhead:
  kernel: {value: 1.401 us, fitted: [0.5 us, 8 us], note: from the end of one kernel to the start of the next}
