# An all-reduce over 8 nodes of 8 chips: rings inside the nodes, and a switch between them.
system: {base: generic, network: {node: {size: 8}}}
chips: 64
workload: {kind: collective, collective: all-reduce, bytes: 64 MiB}
