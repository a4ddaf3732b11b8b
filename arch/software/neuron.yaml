description: the AWS Neuron compiler and its libraries
kernels:
  attention_block: {value: 128, estimate: [128, 512]}
  attention_efficiency: {value: 0.3, fitted: [0.02, 1]}
  cache_efficiency: {value: 0.5, fitted: [0.05, 1]}
  vector_efficiency: {value: 0.5, fitted: [0.02, 1]}
  activations: bf16
spare_sram: {keeps_activations: true, prefetches: true}
overhead:
  kernel: {value: 4 us, fitted: [0.3 us, 30 us]}
  collective: {value: 10 us, fitted: [1 us, 100 us]}
  step: {value: 0.5 ms, fitted: [0.05 ms, 5 ms]}
