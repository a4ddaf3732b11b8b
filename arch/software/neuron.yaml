description: the AWS Neuron compiler and its libraries
sequence_parallel: true
kernels:
  attention_block: {value: 128, estimate: [128, 512]}
  attention_efficiency: {value: 0.1404, fitted: [0.02, 1]}
  cache_efficiency: {value: 0.3647, fitted: [0.05, 1]}
  activations: bf16
spare_sram: {keeps_activations: true, prefetches: true}
overhead:
  kernel: {value: 4 us, estimate: [0.3 us, 30 us]}
  collective: {value: 49.69 us, fitted: [1 us, 200 us]}
  step: {value: 0.5 ms, estimate: [0.05 ms, 5 ms]}
  prompt: {value: 16.07 ms, fitted: [0.2 ms, 40 ms]}
overlap:
  tp_pieces: {value: 8, fitted: [1, 8]}
