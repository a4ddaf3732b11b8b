# No measurement of it is fitted: it has its datasheet's values, and the efficiencies of Gaudi 2.
base: gaudi2
description: Intel Gaudi 3, in servers of 8 that are joined pairwise
clock: {value: 1.75 GHz, estimate: [1.6 GHz, 1.9 GHz], note: from the peak with arrays of 256 x 256}
pe:
  grid: {value: 4x2, source: "R. Kaplan, Intel Gaudi 3 AI Accelerator, Hot Chips 2024, from a transcript"}
  memory: {value: 12 MB, source: "R. Kaplan, Intel Gaudi 3 AI Accelerator, Hot Chips 2024, from a transcript"}
  memory_bandwidth: {value: 1.6 TB/s, source: "R. Kaplan, Intel Gaudi 3 AI Accelerator, Hot Chips 2024, from a transcript"}
  matrix:
    rate:
      fp16: {value: 229.4 TFLOP/s, estimate: [57 TFLOP/s, 229.4 TFLOP/s], note: as bf16}
      bf16: {value: 229.4 TFLOP/s, source: "R. Kaplan, Intel Gaudi 3 AI Accelerator, Hot Chips 2024, from a transcript"}
      fp8: {value: 229.4 TFLOP/s, source: "R. Kaplan, Intel Gaudi 3 AI Accelerator, Hot Chips 2024, from a transcript"}
  vector:
    rate:
      fp32: {value: 1.794 TFLOP/s, estimate: [1.3 TFLOP/s, 3.6 TFLOP/s], note: half of bf16}
      bf16: {value: 3.588 TFLOP/s, source: "R. Kaplan, Intel Gaudi 3 AI Accelerator, Hot Chips 2024, from a transcript"}
noc:
  link_bandwidth: {value: 1.6 TB/s, estimate: [1 TB/s, 3.2 TB/s], note: as the SRAM's ports}
memory:
  hbm:
    capacity: {value: 128 GiB, source: "R. Kaplan, Intel Gaudi 3 AI Accelerator, Hot Chips 2024, from a transcript"}
    bandwidth: {value: 3.67 TB/s, source: "R. Kaplan, Intel Gaudi 3 AI Accelerator, Hot Chips 2024, from a transcript"}
network:
  node:
    bandwidth: {value: 75 GB/s, estimate: [50 GB/s, 86 GB/s], note: an eighth of 4.8 Tb/s for each peer}
  cluster:
    bandwidth: {value: 75 GB/s, estimate: [50 GB/s, 86 GB/s], note: the last eighth}
