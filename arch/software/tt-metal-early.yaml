base: tt-metal
description: tt-metal's earlier releases, which include the last for Grayskull
host:
  dispatch: {value: 221.0 us, fitted: [100 us, 400 us]}
  readback_rate: {value: 1.606 GB/s, fitted: [0.5 GB/s, 24 GB/s]}
  compile_tiling: {value: 296 ms, source: "hiaripc/tt_matmul_acceleration: a first call less a later one"}
  compile_kernel: {value: 620 ms, source: "hiaripc/tt_matmul_acceleration: a first call less a later one"}
overhead:
  layout: {value: 10.69 us, fitted: [1 us, 50 us], note: resharding and splitting heads}
  collective: {value: 5.965 us, fitted: [5 us, 200 us]}
  step: {value: 3.361 ms, fitted: [0.1 ms, 10 ms], note: the demos' Python between two steps}
collectives:
  algorithms: [ring]
