# Beyond two RDUs, the all-reduces of each layer leave the module for a slower network.
system: sn30
model: llama-2-7b
workload: {kind: train, batch: 8, seq_len: 4096}
mapping: {level: O1}
sweep:
  zip:
    chips: [2, 4, 8]
    mapping.tp: [2, 4, 8]
