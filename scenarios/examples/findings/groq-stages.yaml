# More chips a stage divide the time to read the weights. More stages only add hops, and a full pipeline finishes
# one token a stage in the latency of one.
system: groqchip
model: llama-2-70b
workload: {kind: decode, seq_len: 1024, precision: int8}
cases:
  demonstration: {chips: 576, mapping.pp: 72, mapping.tp: 8}
  half the chips a stage: {chips: 576, mapping.pp: 144, mapping.tp: 4}
  more stages: {chips: 640, mapping.pp: 80, mapping.tp: 8}
  full pipeline: {chips: 576, mapping.pp: 72, mapping.tp: 8, workload.batch: 72}
