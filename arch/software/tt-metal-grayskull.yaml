base: tt-metal
description: The last tt-metal for Grayskull
host:
  dispatch: {value: 221.0 us, fitted: [100 us, 400 us]}
  compile_tiling: {value: 296 ms, source: "hiaripc/tt_matmul_acceleration: a first call less a later one"}
  compile_kernel: {value: 620 ms, source: "hiaripc/tt_matmul_acceleration: a first call less a later one"}
overhead:
  kernel: {value: 6 us, estimate: [1 us, 200 us]}
