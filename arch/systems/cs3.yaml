base: cs2
description: Cerebras CS-3, one WSE-3 wafer
clock: {value: 875 MHz, estimate: [850 MHz, 1.4 GHz], note: "unsettled: users convert cycles at 850 MHz to 1.4 GHz"}
pe:
  grid: {value: 762x1172, source: "MeshInfra/WaferLLM: the fabric that programs compile for"}
  matrix:
    rate:
      fp16: {value: 16 FLOP/cycle, source: "Cerebras SDK, language appendix"}
      cb16: {value: 16 FLOP/cycle, source: "Cerebras SDK, language appendix"}
    efficiency: {value: 0.9971, fitted: [0.3, 1], note: "twice the lanes of a CS-2, on SRAM ports and links of the same width"}
  vector:
    rate:
      fp32: {value: 4 FLOP/cycle, source: "Cerebras SDK, language appendix"}
      fp16: {value: 8 FLOP/cycle, source: "Cerebras SDK, language appendix"}
power:
  flop: {value: 0.6 pJ, estimate: [0.3 pJ, 1.5 pJ], note: "23 kW under load, arXiv:2503.11698"}
