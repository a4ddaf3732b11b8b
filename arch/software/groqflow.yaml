base: groqware
description: Groq's automatic compiler, through GroqFlow with its defaults
kernels:
  vector_efficiency: {value: 0.05618, fitted: [0.02, 1]}
