# GPT-2 small trains on half an RDU, cut into sections by capacity. Compare mapping.level=O0 and O1.
system: sn30
model: gpt2-small
workload: {kind: train, batch: 16, seq_len: 1024}
mapping: {strategy: sections, level: O3, pe_budget: 640}
