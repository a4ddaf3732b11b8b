# dfsim sweep scenarios/examples/studies/70b-on-each-vendor.yaml
#
# The fewest chips of each vendor that serve Llama 3.1 70B to 8 users, with the fastest mapping on them.
model: llama-3.1-70b
workload: {kind: decode, batch: 8, seq_len: 2048}
search:
  objective: chips
  limits: {chips: 1024}
cases:
  Cerebras CS-3: {system: cs3, mapping.strategy: whole-graph}
  SambaNova SN40L: {system: sn40l, mapping.place: {weights: hbm, kv: hbm}}
  Graphcore Bow: {system: bow, mapping.place: {weights: sram, kv: sram}}
  Groq: {system: groqchip}
  Tenstorrent Wormhole: {system: wormhole-n300}
  NVIDIA H100: {system: h100}
pareto: [chips, tokens_per_s_per_user, energy_per_token_j]
