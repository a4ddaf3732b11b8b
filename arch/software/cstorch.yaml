description: Cerebras's graph compiler, driven from PyTorch or TensorFlow
# It compiles replicas on one wafer only where it is asked to.
parallelisms: [tp, pp, ep, optimizer]
kernels:
  matrix_efficiency: {value: 0.6044, fitted: [0.3, 1], note: compile reports give 3.7 to 4.9 useful FLOP a cycle}
  attention_efficiency: {value: 0.1553, fitted: [0.1, 1]}
  vector_efficiency: {value: 0.4869, fitted: [0.005, 1]}
spare_sram: {prefetches: true}
host:
  input_rate: {value: 102.7 MB/s, fitted: [20 MB/s, 2 GB/s], note: TensorFlow's input workers}
  token_load_time: {value: 0.5558 us, fitted: [0.05 us, 3 us], note: input workers in Python}
overhead:
  kernel: {value: 4843 cycles, source: "hlrs-fcg/cerebras-spmv: a launch on the largest grid"}
pe:
  reserved: {value: 10 KiB, estimate: [2 KiB, 20 KiB], note: kernel code and routing configuration}
