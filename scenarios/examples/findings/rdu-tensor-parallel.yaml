# Beyond two RDUs, the all-reduces of each layer leave the module. Throughput falls there only if they get about 1 GB/s,
# far less than the gradients of the measured data-parallel runs do.
system: sn30
model: llama-2-7b
workload: {kind: train, batch: 8, seq_len: 4096}
mapping: {level: O1}
cases:
  preset: {system.network.chassis.bandwidth: 25 GB/s}
  slow chassis: {system.network.chassis.bandwidth: 1.25 GB/s}
sweep:
  zip:
    chips: [2, 4, 8]
    mapping.tp: [2, 4, 8]
