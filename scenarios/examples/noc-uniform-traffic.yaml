# Uniform traffic on a mesh, packet by packet. Raise the load towards 0.125 to see the middle saturate.
system: {base: generic, pe: {grid: 32x32}, noc: {hop_latency: 4 cycles}}
workload: {kind: traffic, pattern: uniform, bytes: 128 B, packets: 100, load: 0.05}
