description: Kernels written by hand for a wafer, and chained without launches
pe:
  reserved: {value: 2 KiB, estimate: [1 KiB, 10 KiB], note: a few loops and their routes}
kernels:
  matrix_efficiency: {value: 0.3331, fitted: [0.1, 1], note: on rows of 6 to 62 elements}
  vector_efficiency: {value: 0.3962, fitted: [0.1, 1]}
  exchange_time: {value: 190.1 cycles, fitted: [30 cycles, 1000 cycles], note: "descriptors, routes and the tasks that end a transfer"}
