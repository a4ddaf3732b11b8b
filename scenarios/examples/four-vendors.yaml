# One user decodes Llama 3.1 8B. tools/demo.sh runs this on a machine of each vendor.
system: cs3
model: llama-3.1-8b
workload: {kind: decode, batch: 1, seq_len: 1024}
