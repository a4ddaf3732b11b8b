description: SambaNova's compiler, with its default builds
overhead:
  section: {value: 0.06221 ms, fitted: [10 us, 10 ms], note: program and argument load from host software}
