base: inferentia2
description: AWS Trainium, in instances of 16
network:
  node:
    size: {value: 16, source: aws-neuron/aws-neuron-sdk at 81ce03a}
    topology: torus
    bandwidth: {value: 48 GB/s, estimate: [48 GB/s, 96 GB/s], note: 384 GB/s over four links and both ways}
    efficiency: {value: 0.2442, fitted: [0.05, 1]}
  cluster:
    topology: switch
    bandwidth: {value: 6.25 GB/s, source: "aws-neuron/aws-neuron-sdk at 81ce03a: 800 Gb/s an instance"}
    latency: {value: 15 us, estimate: [5 us, 50 us]}
    efficiency: {value: 0.8, estimate: [0.5, 1]}
