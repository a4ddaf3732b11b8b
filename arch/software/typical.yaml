base: ideal
description: the middle of the fitted software, for a design that names none
overhead:
  kernel: {value: 2 us, estimate: [1 us, 5 us]}
