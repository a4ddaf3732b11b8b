base: cuda
description: PyTorch, which launches kernels and NCCL calls one by one from the host
parallelisms: [tp, pp, ep, fsdp, optimizer]
kernels:
  replays: false
host:
  dispatch: {value: 21.24 us, fitted: [3 us, 50 us], note: a call that waits for its result}
collectives:
  outer_step_latency: {value: 46.06 us, fitted: [5 us, 80 us], note: "measured on EFA, and probably less on InfiniBand"}
