base: b200
description: One GPU of an NVIDIA GB200 NVL72
clock: {value: 2.062 GHz, source: "derived from the peak of 2,500 TFLOP/s in ai-dynamo/aiconfigurator at 095f58a5"}
pe:
  matrix:
    rate:
      fp32: {value: 262 FLOP/cycle, source: "stas00/ml-engineering at 744d01e1, second-hand"}
memory:
  hbm:
    capacity: {value: 185 GiB, source: "ai-dynamo/aiconfigurator at 095f58a5"}
    bandwidth: {value: 8 TB/s, source: "ai-dynamo/aiconfigurator at 095f58a5"}
network:
  node:
    size: {value: 72, source: "ai-dynamo/aiconfigurator at 095f58a5"}
  cluster:
    bandwidth: {value: 100 GB/s, source: "ai-dynamo/aiconfigurator at 095f58a5"}
power:
  limit: {value: 1200 W, source: "ai-dynamo/aiconfigurator at 095f58a5"}
