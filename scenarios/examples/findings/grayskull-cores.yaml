# A large product scales with the cores. A small one soon waits for the host's dispatch.
system: grayskull-e75
workload: {kind: matmul}
mapping: {dispatch: host}
cases:
  large: {workload: {m: 8192, k: 8192, n: 8192}}
  small: {workload: {m: 256, k: 256, n: 256}}
sweep: {mapping.grid: [1x1, 8x8]}
