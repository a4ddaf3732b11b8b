# A kernel has a largest useful size, so few layers leave the wafer partly idle. Many layers fill its memory, which
# leaves too little for the stash of a full pipeline, and at last do not fit.
system: cs2
model: gpt2-small
workload: {kind: train, batch: 256, seq_len: 1024}
mapping: {strategy: whole-graph, pe_budget: 307840}
sweep: {model.layers: [1, 6, 12, 18, 24, 36, 48, 78]}
