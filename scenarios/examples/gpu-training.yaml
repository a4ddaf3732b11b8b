# Llama 3.1 70B on 256 H100s, with tensor, pipeline, sequence and data parallelism.
system: h100
model: llama-3.1-70b
workload: {kind: train, batch: 512, seq_len: 4096}
mapping: {dp: 8, tp: 8, pp: 4, virtual_stages: 5, sequence_parallel: true, optimizer: sharded}
