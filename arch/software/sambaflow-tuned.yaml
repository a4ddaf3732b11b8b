base: sambaflow
description: SambaNova's tuned builds, with fused attention and whole graphs mapped by hand
maps_by_hand: true
kernels:
  matrix_efficiency: {value: 0.4691, fitted: [0.2, 1]}
  attention_efficiency: {value: 0.2304, fitted: [0.05, 1]}
compiler:
  attention: fused
