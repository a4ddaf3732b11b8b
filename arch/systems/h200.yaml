base: h100
description: NVIDIA H200 SXM
memory:
  hbm:
    capacity: {value: 141 GiB, source: "ai-dynamo/aiconfigurator at 095f58a5"}
    bandwidth: {value: 4.8 TB/s, source: "ai-dynamo/aiconfigurator at 095f58a5"}
