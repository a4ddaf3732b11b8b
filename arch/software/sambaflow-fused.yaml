description: SambaNova's compiler for the SN40L, whose sections are launched by the hardware
overhead:
  section: {value: 1 us, estimate: [0 s, 20 us], note: "launches are sequenced by the AGCUs, arXiv:2405.07518"}
  step: {value: 61.33 us, fitted: [5 us, 1 ms]}
  sample: {value: 5 us, estimate: [1 us, 60 us], note: as typical}
compiler:
  fill: {value: 0.9, source: "arXiv:2405.07518: a fused decoder uses nearly 90% of PCUs and PMUs"}
  min_matrix_pes: {value: 48, estimate: [8, 160]}
  tile_tokens: {value: 32, estimate: [16, 1024]}
  buffer_depth: {value: 2, estimate: [1, 8], note: "PMUs act as double buffers, arXiv:2405.07518"}
