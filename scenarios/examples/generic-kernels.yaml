# The start of a new design: a plain mesh chip, run kernel by kernel.
system: {base: generic, clock: 1.5 GHz, memory: {dram: {bandwidth: 2 TB/s}}}
chips: 4
model: llama-2-13b
workload: {kind: prefill, batch: 4, seq_len: 2048}
