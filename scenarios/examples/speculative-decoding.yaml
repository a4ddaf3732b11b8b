# Llama 3.2 1B proposes four tokens a round, and Llama 3.1 70B checks them.
system: sn40l
chips: 16
model: llama-3.1-70b
workload:
  kind: decode
  seq_len: 2048
  speculative: {draft: llama-3.2-1b, tokens: 4, acceptance: 0.8}
mapping: {tp: 16}
