# No measurement of it is fitted: it has its datasheet's values, and the efficiencies of the H100.
base: h200
description: NVIDIA B200, in HGX nodes
clock: {value: 1.856 GHz, source: "derived from the peak of 2,250 TFLOP/s in ai-dynamo/aiconfigurator at 095f58a5"}
pe:
  grid: {value: 37x4, source: "Chips and Cheese on the B200, second-hand: 148 SMs"}
  matrix:
    rate:
      fp32: {value: 291 FLOP/cycle, source: "stas00/ml-engineering at 744d01e1, second-hand"}
      fp16: {value: 8192 FLOP/cycle, source: "ai-dynamo/aiconfigurator at 095f58a5"}
      bf16: {value: 8192 FLOP/cycle, source: "ai-dynamo/aiconfigurator at 095f58a5"}
      fp8: {value: 16384 FLOP/cycle, source: "ai-dynamo/aiconfigurator at 095f58a5"}
      mxfp8: {value: 16384 FLOP/cycle, source: "ai-dynamo/aiconfigurator at 095f58a5"}
      int8: {value: 16384 FLOP/cycle, estimate: [8192 FLOP/cycle, 16384 FLOP/cycle], note: as fp8}
      nvfp4: {value: 32768 FLOP/cycle, source: "ai-dynamo/aiconfigurator at 095f58a5"}
      mxfp4: {value: 32768 FLOP/cycle, source: "ai-dynamo/aiconfigurator at 095f58a5"}
noc:
  link_bandwidth: {value: 128 B/cycle, estimate: [64 B/cycle, 128 B/cycle], note: two SMs share the operands that each loads}
memory:
  hbm:
    capacity: {value: 180 GiB, source: "ai-dynamo/aiconfigurator at 095f58a5"}
    bandwidth: {value: 7.7 TB/s, source: "ai-dynamo/aiconfigurator at 095f58a5"}
network:
  node:
    bandwidth: {value: 900 GB/s, source: "ai-dynamo/aiconfigurator at 095f58a5"}
power:
  limit: {value: 1000 W, source: "ai-dynamo/aiconfigurator at 095f58a5"}
