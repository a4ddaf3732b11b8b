# A wafer that does not exist: a CS-3 with DRAM stacked over its PEs holds a 70B model by itself.
system:
  base: cs3
  name: cs3-stacked
  memory:
    stack: {capacity: 1 TB, bandwidth: 500 TB/s, latency: 30 ns, attach: pe, energy: 5 pJ}
model: llama-3.1-70b
workload: {kind: decode, batch: 8, seq_len: 4096}
