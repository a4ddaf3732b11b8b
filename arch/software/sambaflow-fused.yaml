description: SambaNova's compiler for the SN40L, whose sections are launched by the hardware
overhead:
  section: {value: 1 us, estimate: [0 s, 20 us], note: "launches are sequenced by the AGCUs, arXiv:2405.07518"}
