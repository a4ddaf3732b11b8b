# Jacobi as a convolution, fed from the host. Try workload.encoding=direct for a halo exchange between PEs.
system: cs2
workload: {kind: stencil, tile: 64x64, elements: 100000000, iterations: 100, encoding: conv}
