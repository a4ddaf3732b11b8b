description: SambaNova's compiler, with its default builds
kernels:
  matrix_efficiency: {value: 0.5290, fitted: [0.2, 1]}
overhead:
  section: {value: 5 us, estimate: [1 us, 50 us], note: "program and argument loads take under 1% of a tuned job, ALCF's guides"}
compiler:
  attention: unfused
  fill: {value: 0.8, source: "augustuszzq/Regular-DABench-LLM: the compiler's resource scaling"}
  min_matrix_pes: {value: 52, fitted: [8, 160]}
  max_kernel_pes: {value: 160, estimate: [80, 640], note: "the PCUs of one tile"}
  tile_tokens: {value: 456, fitted: [128, 2048]}
  token_interval: {value: 257.1 ns, fitted: [20 ns, 2 us]}
  buffer_depth: {value: 2, estimate: [1, 8], note: "PMUs act as double buffers, arXiv:2405.07518"}
