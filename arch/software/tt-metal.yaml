description: Tenstorrent's tt-metal
host:
  dispatch: {value: 124.3 us, fitted: [10 us, 400 us]}
  runs_ahead: true
  compile_tiling: {value: 296 ms, estimate: [100 ms, 1 s], note: as measured on Grayskull}
  compile_kernel: {value: 620 ms, estimate: [200 ms, 2 s], note: as measured on Grayskull}
overhead:
  kernel: {value: 5.067 us, fitted: [1 us, 20 us]}
  collective: {value: 20 us, estimate: [2 us, 200 us]}
  step: {value: 9.661 ms, fitted: [0 ms, 20 ms], note: reading the logits back}
  sample: {value: 20 us, estimate: [2 us, 200 us], note: on the host}
