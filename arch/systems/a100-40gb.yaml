base: a100-80gb
description: NVIDIA A100 SXM 40 GB
memory:
  hbm:
    capacity: {value: 40 GiB, source: NVIDIA A100 architecture whitepaper}
    bandwidth: {value: 1.555 TB/s, source: NVIDIA A100 architecture whitepaper}
