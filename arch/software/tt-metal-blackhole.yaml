base: tt-metal
description: tt-metal's build for Blackhole
overhead:
  kernel: {value: 3.956 us, fitted: [1 us, 20 us]}
