# Operands sharded over the cores' L1 spare the DRAM, as long as they fit there.
system: grayskull-e75
workload: {kind: matmul}
mapping: {grid: 8x8, fidelity: HiFi2, kernel: tuned, dispatch: host}
cases:
  fits: {workload: {m: 2048, k: 2048, n: 2048}}
  too large: {workload: {m: 8192, k: 8192, n: 8192}}
sweep: {mapping.layout: [interleaved, sharded]}
