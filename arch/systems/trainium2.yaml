# No measurement of it is fitted: it has its datasheet's values, and the efficiencies of Trainium.
base: trainium1
description: AWS Trainium2, in instances of 16
clock: {value: 2.4 GHz, source: aws-neuron/aws-neuron-sdk at 81ce03a}
pe:
  grid: {value: 4x2, source: aws-neuron/aws-neuron-sdk at 81ce03a}
  memory: {value: 28 MiB, source: aws-neuron/aws-neuron-sdk at 81ce03a}
  matrix:
    rate:
      fp32: {value: 22.63 TFLOP/s, source: aws-neuron/aws-neuron-sdk at 81ce03a}
      fp16: {value: 83.38 TFLOP/s, source: aws-neuron/aws-neuron-sdk at 81ce03a}
      bf16: {value: 83.38 TFLOP/s, source: aws-neuron/aws-neuron-sdk at 81ce03a}
      fp8: {value: 162.4 TFLOP/s, source: aws-neuron/aws-neuron-sdk at 81ce03a}
  vector:
    rate:
      fp32: {value: 2 TFLOP/s, estimate: [1 TFLOP/s, 4 TFLOP/s], note: Trainium's unit at this clock}
memory:
  hbm:
    capacity: {value: 96 GiB, source: aws-neuron/aws-neuron-sdk at 81ce03a}
    bandwidth: {value: 2.9 TB/s, source: aws-neuron/aws-neuron-sdk at 81ce03a}
network:
  node:
    bandwidth: {value: 128 GB/s, estimate: [128 GB/s, 256 GB/s], note: "1,024 GB/s over four links and both ways"}
  cluster:
    bandwidth: {value: 25 GB/s, source: "aws-neuron/aws-neuron-sdk at 81ce03a: 3,200 Gb/s an instance"}
