# Groq's 2023 demonstration: Llama 2 70B in SRAM, on 72 nodes of 8 chips.
system: groqchip
chips: 576
model: llama-2-70b
workload: {kind: decode, batch: 1, seq_len: 1024, precision: int8}
mapping: {strategy: static, tp: 8, pp: 72}
