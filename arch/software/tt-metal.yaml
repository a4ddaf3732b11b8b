description: Tenstorrent's tt-metal, from about release 0.56
host:
  dispatch: {value: 23.87 us, fitted: [5 us, 100 us]}
  runs_ahead: true
  readback_rate: {value: 3.048 GB/s, fitted: [0.5 GB/s, 24 GB/s]}
  compile_tiling: {value: 296 ms, estimate: [100 ms, 1 s], note: as measured on Grayskull}
  compile_kernel: {value: 620 ms, estimate: [200 ms, 2 s], note: as measured on Grayskull}
overhead:
  kernel: {value: 5332 cycles, fitted: [1000 cycles, 20000 cycles]}
  layout: {value: 14.34 us, fitted: [1 us, 50 us], note: resharding and splitting heads}
  collective: {value: 30714 cycles, fitted: [5000 cycles, 60000 cycles]}
  step: {value: 1 ms, estimate: [0.2 ms, 3 ms], note: the demos' Python between two steps}
kernels:
  pes_per_head: {value: 16, estimate: [8, 64], note: the default of its decode attention}
  masks_experts: true
collectives:
  algorithms: [two-way-ring]
