description: What all software on NVIDIA's GPUs shares
kernels:
  attention_block: {value: 128, source: "arXiv:2307.08691: FlashAttention-2's blocks"}
  splits_rows: false
  activations: bf16
spare_sram: {keeps_activations: true}
overhead:
  kernel: {value: 2 us, fitted: [0.5 us, 8 us], note: from the end of one kernel to the start of the next}
