# The format sets the bytes moved, and the fidelity the passes through the matrix unit.
system: grayskull-e75
workload: {kind: matmul, m: 8192, k: 8192, n: 8192}
mapping: {grid: 8x8, dispatch: host}
sweep:
  zip:
    workload.precision: [fp32, bf16, bf16, bfp8, bfp8, bfp4]
    mapping.fidelity: [HiFi4, HiFi4, HiFi2, HiFi2, LoFi, LoFi]
