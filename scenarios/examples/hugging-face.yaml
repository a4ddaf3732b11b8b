# A Hugging Face configuration, with the sizes of OpenAI's gpt-oss-20b, on the fewest GroqChips that hold it.
system: groqchip
chips: auto
model: configs/gpt-oss-20b.json
workload: {kind: decode, seq_len: 4096, weights: int8}
mapping: {tp: 8}
