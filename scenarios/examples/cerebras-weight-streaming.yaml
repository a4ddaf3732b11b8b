# GPT-J is too large to train resident, so its weights stream from MemoryX to two wafers.
system: cs2
chips: 2
model: gpt-j-6b
workload: {kind: train, batch: 64, seq_len: 2048}
mapping: {strategy: weight-streaming}
