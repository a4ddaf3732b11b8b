base: gc200
description: Graphcore Bow, one IPU of a Bow-2000
clock: {value: 1.85 GHz, source: Bow-2000 datasheet}
