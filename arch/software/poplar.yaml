description: Graphcore's Poplar
overhead:
  update: {value: 139.8 ms, fitted: [1 ms, 500 ms]}
