# A dense layer stores a matrix of the tile's size squared for each iteration; a convolution stores nine weights.
# A convolution's PEs grow with its tile until no placement is found. The host's input rate sets the pace of all
# tiles alike.
system: cs1
workload: {kind: stencil, elements: 2048000000, tile: 64x64}
cases:
  dense:
    workload: {encoding: dense, mode: train}
    sweep: {workload.iterations: [7, 100]}
  conv:
    workload: {encoding: conv, iterations: 3500}
    sweep: {workload.tile: [64x64, 128x128, 256x128]}
