description: Graphcore's Poplar
kernels:
  attention_efficiency: {value: 0.2009, fitted: [0.05, 1]}
  vector_efficiency: {value: 0.1904, fitted: [0.05, 1]}
  temporary_share: {value: 0.6, source: "PopLibs: the default of availableMemoryProportion"}
collectives:
  efficiency: {value: 0.3268, fitted: [0.1, 1]}
  step_latency: {value: 2 us, estimate: [0.5 us, 10 us], note: "a barrier between IPUs, and the supersteps that copy and add"}
overhead:
  kernel: {value: 835.0 ns, fitted: [100 ns, 3 us], note: each superstep starts its vertices on six workers and ends them}
  collective: {value: 7 us, estimate: [2 us, 50 us], note: as typical}
  step: {value: 0.3 ms, estimate: [0.05 ms, 2 ms], note: "a call from the host, through the gateway; as typical"}
  sample: {value: 5 us, estimate: [1 us, 60 us], note: as typical}
  update: {value: 21.26 ms, fitted: [1 ms, 500 ms]}
compiler:
  attention: unfused
