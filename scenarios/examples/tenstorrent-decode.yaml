# Llama 3.1 8B on the two chips of an n300, tensor-parallel over Ethernet.
system: wormhole-n300
chips: 2
model: llama-3.1-8b
workload: {kind: decode, batch: 32, seq_len: 128, weights: bfp8}
