# Graphcore's GPT-2 recipe on a Pod16: four replicas of four IPUs. Compare mapping.schedule=interleaved.
system: bow
chips: 16
model: {base: gpt2-small, vocab: 50272}
workload: {kind: train, batch: 8192, seq_len: 1024}
mapping:
  strategy: pipeline
  dp: 4
  layers_per_stage: [0, 4, 4, 4]
  optimizer: sharded
  recompute: full
