description: Cerebras CS-2, one WSE-2 wafer
family: cerebras
software:
  inference: cstorch
  handwritten: csl
clock: {value: 850 MHz, source: "Cerebras/csl-examples timing code; 1.1 GHz is the quoted maximum"}
pe:
  grid: {value: 757x996, source: "MeshInfra/WaferLLM and spcl/spatial-collectives: the fabric that programs compile for"}
  memory: {value: 48 KiB, source: "Cerebras SDK, language appendix"}
  memory_bandwidth: {value: 24 B/cycle, source: "arXiv:2409.00287: 20 PB/s over 850,000 cores at 1.1 GHz, in whole words"}
  instruction_start: {value: 3.301 cycles, fitted: [2 cycles, 20 cycles], note: "2n + 10 cycles for n FMACs, second-hand"}
  matrix:
    rate:
      fp32: {value: 1 FLOP/cycle, estimate: [1 FLOP/cycle, 2 FLOP/cycle], note: "2n + 10 cycles for n FMACs, second-hand"}
      fp16: {value: 8 FLOP/cycle, source: "Cerebras SDK, language appendix"}
      cb16: {value: 8 FLOP/cycle, source: "Cerebras SDK, language appendix"}
    wide_accumulate: {value: 0.5, source: "Cerebras SDK, language appendix"}
    skips_zeros: true
  vector:
    rate:
      fp32: {value: 2 FLOP/cycle, source: "Cerebras SDK, language appendix"}
      fp16: {value: 4 FLOP/cycle, source: "Cerebras SDK, language appendix"}
noc:
  topology: mesh
  link_bandwidth: {value: 4 B/cycle, source: "arXiv:2409.00287: 32-bit ports"}
  virtual_channels: {value: 2, estimate: [1, 24], note: "it has 24 colours, but a route keeps to its own"}
  buffer: {value: 8 B, estimate: [4 B, 32 B], note: two wavelets cover the return of a credit}
  hop_latency: {value: 1 cycle, source: "Cerebras SDK deck, SC24 tutorial"}
  ramp_latency: {value: 5 cycles, source: "Cerebras SDK deck, SC24 tutorial"}
memory:
  memoryx:
    capacity: {value: 12 TB, estimate: [1.2 TB, 1200 TB], note: "sold in this range, arXiv:2503.11698"}
    bandwidth: {value: 1.2 Tbit/s, estimate: [0.6 Tbit/s, 1.2 Tbit/s], note: "the wafer's whole I/O; MemoryX's own is unpublished"}
    latency: {value: 5 us, estimate: [1 us, 100 us]}
    efficiency: {value: 0.6410, fitted: [0.1, 1]}
    update_bandwidth: {value: 1 TB/s, estimate: [50 GB/s, 4 TB/s], note: the DRAM of a dozen servers}
    update_latency: {value: 45.94 ms, fitted: [1 ms, 200 ms]}
    energy: {value: 100 pJ, estimate: [30 pJ, 300 pJ]}
    duplex: true
    automatic: false
network:
  node:
    topology: switch
    bandwidth: {value: 1.2 Tbit/s, estimate: [0.6 Tbit/s, 1.2 Tbit/s], note: "SwarmX, taken as the wafer's whole I/O"}
    latency: {value: 5 us, estimate: [1 us, 20 us]}
    energy: {value: 100 pJ, estimate: [30 pJ, 300 pJ]}
host:
  bandwidth: {value: 10.3 GB/s, source: "hlrs-fcg/cerebras-spmv, measured on a CS-3"}
  latency: {value: 460.9 us, fitted: [10 us, 2 ms], note: Ethernet and the framework behind it}
compiler:
  strategy: whole-graph
  searched: [whole-graph, weight-streaming, mesh]
  inference: [whole-graph, mesh]
  precision: fp16
  accumulate: fp16
  fill: {value: 0.93, fitted: [0.85, 1], note: "allocation levels off there in arXiv:2601.19904, Table I"}
  max_kernel_pes: {value: 65604, source: "augustuszzq/Regular-DABench-LLM: the largest kernel of GPT-2 small's compile report"}
  tile_tokens: {value: 128, fitted: [32, 512], note: kernels pass on parts of a sequence}
  window_frame_pes: {value: 20.26, fitted: [0, 40]}
  window_positions: {value: 345.6, fitted: [100, 1000]}
power:
  idle: {value: 16.1 kW, estimate: [14 kW, 18 kW], note: second-hand}
  flop: {value: 1.2 pJ, estimate: [0.5 pJ, 3 pJ], note: "with the other energies, about 23 kW under load"}
  sram_byte: {value: 0.3 pJ, estimate: [0.1 pJ, 1 pJ]}
  noc_byte: {value: 0.4 pJ, estimate: [0.1 pJ, 1.5 pJ]}
