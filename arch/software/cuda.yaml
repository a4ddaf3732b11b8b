description: the libraries that all software on NVIDIA's GPUs shares
kernels:
  attention_block: {value: 128, source: "arXiv:2307.08691: the blocks of FlashAttention-2"}
  attention_efficiency: {value: 0.7839, fitted: [0.3, 1]}
  row_rate: {value: 32 B/cycle, estimate: [16 B/cycle, 64 B/cycle], note: half of an SM's port}
  activations: bf16
spare_sram:
  keeps_activations: true
memory:
  reserved_share: {value: 0.02, estimate: [0.01, 0.05], note: the CUDA context and NCCL's buffers}
overhead:
  kernel: {value: 1.981 us, fitted: [0.5 us, 8 us], note: from the end of one kernel to the start of the next}
  collective: {value: 12498 cycles, fitted: [4000 cycles, 30000 cycles], note: NCCL's kernel}
collectives:
  rendezvous: {value: 33200 cycles, fitted: [7000 cycles, 80000 cycles]}
  eager_efficiency: {value: 0.5, source: "NCCL's LL protocol, which sends 4 B of flag with 4 B of data"}
  algorithms: [ring, in-switch]
  outer_algorithms: [ring, tree, in-switch]
