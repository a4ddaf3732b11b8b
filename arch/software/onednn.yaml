description: PyTorch on CPUs, through oneDNN
overhead:
  kernel: {value: 10 us, estimate: [2 us, 100 us], note: waking the threads}
