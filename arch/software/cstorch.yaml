description: Cerebras's graph compiler, driven from PyTorch or TensorFlow
host:
  input_rate: {value: 101.7 MB/s, fitted: [20 MB/s, 2 GB/s], note: TensorFlow's input workers}
  load_time: {value: 71.32 us, fitted: [10 us, 300 us], note: an input worker in Python}
overhead:
  kernel: {value: 4843 cycles, source: "hlrs-fcg/cerebras-spmv: a launch on the largest grid"}
