base: sn30
description: SambaNova SN10, one RDU of 4 tiles
software:
  inference: sambaflow-early
pe:
  grid: {value: 20x32, source: "Peng et al., ICPE 2024, Table 1: 640 PCUs; the shape is assumed"}
  matrix:
    rate:
      fp32: {value: 127 GFLOP/s, estimate: [63 GFLOP/s, 254 GFLOP/s]}
      bf16: {value: 507.8 GFLOP/s, source: "Peng et al., ICPE 2024, Table 1: 325 TFLOP/s an RDU"}
memory:
  ddr:
    capacity: {value: 1.5 TB, source: "Peng et al., ICPE 2024, Table 1"}
    bandwidth: {value: 100 GB/s, source: "Peng et al., ICPE 2024, Table 1: streaming"}
