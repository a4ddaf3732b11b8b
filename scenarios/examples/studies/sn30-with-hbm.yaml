# dfsim sweep scenarios/examples/studies/sn30-with-hbm.yaml
#
# What would HBM do for an SN30? The HBM is added beside its DDR, with the capacity of the SN40L's.
system: sn30
model: llama-2-7b
workload: {batch: 8, seq_len: 1024}
cases:
  DDR only: {}
  with HBM:
    system.memory.hbm: {capacity: 64 GiB, latency: 150 ns, efficiency: 0.85}
    sweep:
      system.memory.hbm.bandwidth: {from: 400 GB/s, to: 3.2 TB/s, times: 2}
sweep:
  workload.kind: [train, decode]
pareto: {tokens_per_s: max, cost_usd: min, within: workload.kind}
