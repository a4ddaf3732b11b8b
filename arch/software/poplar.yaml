description: Graphcore's Poplar
overhead:
  update: {value: 155.1 ms, fitted: [1 ms, 500 ms]}
