# Llama 3.1 8B generates on eight RDUs, which share each operator.
system: sn40l
chips: 8
model: llama-3.1-8b
workload: {kind: generate, batch: 1, seq_len: 512, output_len: 512}
mapping: {strategy: sections, level: O1, tp: 8}
