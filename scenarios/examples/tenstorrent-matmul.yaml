# The 2D multicast matmul on 64 Tensix cores, played core by core over both NoCs.
system: wormhole-n150
workload: {kind: matmul, m: 2048, k: 2048, n: 2048, precision: bfp8}
mapping: {grid: 8x8, fidelity: HiFi2, layout: sharded}
