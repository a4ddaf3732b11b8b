description: the libraries that all software on NVIDIA's GPUs shares
kernels:
  attention_block: {value: 128, source: "arXiv:2307.08691: the blocks of FlashAttention-2"}
  attention_efficiency: {value: 0.75, fitted: [0.3, 1]}
  expert_efficiency: {value: 0.7, fitted: [0.2, 1]}
  vector_efficiency: {value: 0.2, fitted: [0.02, 1]}
  splits_rows: false
  activations: bf16
spare_sram:
  keeps_activations: true
memory:
  reserved_share: {value: 0.02, estimate: [0.01, 0.05], note: the CUDA context and NCCL's buffers}
overhead:
  kernel: {value: 2 us, fitted: [0.5 us, 8 us], note: from the end of one kernel to the start of the next}
