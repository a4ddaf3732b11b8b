description: Intel's Gaudi software, with HPU graphs
kernels:
  attention_block: {value: 256, estimate: [128, 1024]}
  attention_efficiency: {value: 0.5894, fitted: [0.05, 1]}
  cache_efficiency: {value: 0.6896, fitted: [0.2, 1]}
  activations: bf16
spare_sram: {keeps_activations: true, prefetches: true}
overhead:
  kernel: {value: 1 us, estimate: [0.2 us, 5 us]}
  collective: {value: 87.62 us, fitted: [2 us, 200 us]}
  step: {value: 0.5 ms, estimate: [0.05 ms, 5 ms]}
  prompt: {value: 3.494 ms, fitted: [0.2 ms, 20 ms]}
