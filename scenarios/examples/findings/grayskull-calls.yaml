# A first call is nearly all compilation. A later one from the host's memory is mostly transfer.
system: grayskull-e75
workload: {kind: matmul, m: 4096, k: 4096, n: 4096}
mapping: {grid: 8x8, dispatch: host}
sweep: {mapping.call: [first, from-host, resident]}
