# A PE is a NeuronCore. Neuron's own tp counts cores, and dfsim's counts chips.
description: AWS Inferentia2, in instances of 12
family: neuron
software:
  inference: neuron
clock: {value: 2.8 GHz, source: aws-neuron/aws-neuron-sdk at 81ce03a}
pe:
  grid: {value: 2x1, source: aws-neuron/aws-neuron-sdk at 81ce03a}
  compute_unit: core
  memory: {value: 24 MiB, source: aws-neuron/aws-neuron-sdk at 81ce03a}
  memory_bandwidth: {value: 1024 B/cycle, estimate: [512 B/cycle, 2048 B/cycle], note: 128 partitions}
  matrix:
    rate:
      fp32: {value: 23.75 TFLOP/s, source: aws-neuron/aws-neuron-sdk at 81ce03a}
      fp16: {value: 95 TFLOP/s, source: aws-neuron/aws-neuron-sdk at 81ce03a}
      bf16: {value: 95 TFLOP/s, source: aws-neuron/aws-neuron-sdk at 81ce03a}
      fp8: {value: 95 TFLOP/s, source: aws-neuron/aws-neuron-sdk at 81ce03a}
    tile: {value: 1x128x128, source: aws-neuron/aws-neuron-sdk at 81ce03a}
    efficiency: {value: 0.5709, fitted: [0.3, 1]}
  vector:
    rate:
      fp32: {value: 2.3 TFLOP/s, source: aws-neuron/aws-neuron-sdk at 81ce03a}
noc:
  topology: crossbar
  link_bandwidth: {value: 820 GiB/s, estimate: [410 GiB/s, 1640 GiB/s], note: a core's way to the HBM}
  virtual_channels: {value: 2, estimate: [1, 8]}
  buffer: {value: 64 KiB, estimate: [4 KiB, 256 KiB], note: the queue of a DMA engine}
memory:
  hbm:
    capacity: {value: 32 GiB, source: aws-neuron/aws-neuron-sdk at 81ce03a}
    bandwidth: {value: 820 GiB/s, source: aws-neuron/aws-neuron-sdk at 81ce03a}
    latency: {value: 1 us, estimate: [0.3 us, 2 us]}
    efficiency: {value: 0.6451, fitted: [0.3, 1]}
network:
  node:
    size: {value: 12, source: aws-neuron/aws-neuron-sdk at 81ce03a}
    topology: ring
    bandwidth: {value: 48 GiB/s, estimate: [24 GiB/s, 96 GiB/s], note: 192 GiB/s over two links and both ways; the ring is a guess}
    latency: {value: 1 us, estimate: [0.3 us, 8 us]}
    efficiency: {value: 0.2989, fitted: [0.05, 1]}
