base: tt-metal
description: tt-metal's models for Galaxy, whose kernels hand on their outputs in L1 and fetch weights during collectives
spare_sram: {keeps_activations: true, prefetches: true}
overhead:
  layout: {value: 0 s, source: by definition}
  collective: {value: 1390 cycles, fitted: [500 cycles, 20000 cycles]}
