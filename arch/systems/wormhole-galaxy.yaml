base: wormhole-n150
description: Tenstorrent Wormhole Galaxy, one of its 32 chips
software:
  inference: tt-metal-galaxy
network:
  node:
    topology: mesh
    shape: {value: 4x8, source: tt-metal Ethernet guide}
    bandwidth: {value: 50 GB/s, estimate: [25 GB/s, 50 GB/s], note: a quarter of a chip's 16 links of 100 Gb/s}
    efficiency: {value: 0.7, estimate: [0.3, 1], note: "as a T3000's, if its rings have one of their two links"}
    packet_interval: {value: 18.75 ns, estimate: [15 ns, 125 ns], note: 75 ns on each of four links}
    two_way_packet_interval: {value: 30.75 ns, estimate: [15 ns, 125 ns], note: 123 ns on each of four links}
