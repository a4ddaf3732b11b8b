base: sambaflow
description: SambaNova's compiler in release 1.14, for the SN10
compiler:
  token_interval: {value: 148.9 ns, fitted: [20 ns, 2 us]}
