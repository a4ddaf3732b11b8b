base: cuda
description: PyTorch, which launches kernels and NCCL calls one by one from the host
kernels:
  replays: false
host:
  dispatch: {value: 20.49 us, fitted: [3 us, 50 us], note: a call that waits for its result}
