base: v100
description: NVIDIA V100S PCIe 32 GB
clock: {value: 1.587 GHz, estimate: [1.245 GHz, 1.6 GHz], note: "from a datasheet peak of 130 TFLOP/s, unverified"}
memory:
  hbm:
    capacity: {value: 32 GiB, estimate: [32 GB, 32 GiB], note: "datasheet, unverified"}
    bandwidth: {value: 1.134 TB/s, estimate: [0.9 TB/s, 1.134 TB/s], note: "datasheet, unverified"}
network:
  node:
    bandwidth: {value: 12 GB/s, estimate: [8 GB/s, 15.8 GB/s], note: PCIe 3 x16}
