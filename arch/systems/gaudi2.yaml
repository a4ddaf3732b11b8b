# A PE is a matrix engine, with its share of the vector cores and the SRAM.
description: Intel Gaudi 2, in servers of 8 that are joined pairwise
family: gaudi
software:
  inference: synapse
clock: {value: 1.65 GHz, estimate: [1.5 GHz, 1.8 GHz], note: from the peak with arrays of 256 x 256}
pe:
  grid: {value: 2x1, source: "R. Kaplan, Intel Gaudi 3 AI Accelerator, Hot Chips 2024, from a transcript"}
  compute_unit: MME
  memory: {value: 24 MB, estimate: [16 MB, 32 MB], note: half of Gaudi 3's in all}
  memory_bandwidth: {value: 3.2 TB/s, estimate: [2 TB/s, 6.4 TB/s], note: half of Gaudi 3's in all}
  matrix:
    rate:
      fp32: {value: 27 TFLOP/s, estimate: [13 TFLOP/s, 108 TFLOP/s], note: no source was found}
      fp16: {value: 216 TFLOP/s, estimate: [108 TFLOP/s, 216 TFLOP/s], note: as bf16}
      bf16: {value: 216 TFLOP/s, source: "R. Kaplan, Intel Gaudi 3 AI Accelerator, Hot Chips 2024, from a transcript"}
      fp8: {value: 417.5 TFLOP/s, estimate: [417.5 TFLOP/s, 432.5 TFLOP/s], note: the transcript's value is in doubt}
    tile: {value: 64x1x256, estimate: [16x1x256, 256x1x256], note: an array that keeps its sums and folds to fewer rows}
    efficiency: {value: 0.8580, fitted: [0.4, 1]}
  vector:
    rate:
      fp32: {value: 2.75 TFLOP/s, estimate: [2 TFLOP/s, 5.5 TFLOP/s], note: half of bf16}
      bf16: {value: 5.5 TFLOP/s, source: "R. Kaplan, Intel Gaudi 3 AI Accelerator, Hot Chips 2024, from a transcript"}
noc:
  topology: crossbar
  link_bandwidth: {value: 3.2 TB/s, estimate: [2 TB/s, 6.4 TB/s], note: as the SRAM's ports}
  virtual_channels: {value: 2, estimate: [1, 8]}
  buffer: {value: 64 KiB, estimate: [4 KiB, 256 KiB], note: the queue of a DMA engine}
memory:
  hbm:
    capacity: {value: 96 GiB, source: "R. Kaplan, Intel Gaudi 3 AI Accelerator, Hot Chips 2024, from a transcript"}
    bandwidth: {value: 2.46 TB/s, source: "R. Kaplan, Intel Gaudi 3 AI Accelerator, Hot Chips 2024, from a transcript"}
    latency: {value: 500 ns, estimate: [200 ns, 1 us]}
    efficiency: {value: 0.8210, fitted: [0.5, 1]}
network:
  node:
    size: {value: 8, source: "R. Kaplan, Intel Gaudi 3 AI Accelerator, Hot Chips 2024, from a transcript"}
    topology: full
    bandwidth: {value: 37.5 GB/s, estimate: [25 GB/s, 43 GB/s], note: an eighth of 2.4 Tb/s for each peer}
    latency: {value: 2 us, estimate: [1 us, 10 us]}
    efficiency: {value: 0.85, estimate: [0.5, 1]}
  cluster:
    topology: switch
    bandwidth: {value: 37.5 GB/s, estimate: [25 GB/s, 43 GB/s], note: the last eighth}
    latency: {value: 5 us, estimate: [2 us, 20 us]}
    efficiency: {value: 0.85, estimate: [0.5, 1]}
