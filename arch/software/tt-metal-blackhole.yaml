base: tt-metal
description: tt-metal's build for Blackhole
overhead:
  kernel: {value: 4.038 us, fitted: [1 us, 20 us]}
