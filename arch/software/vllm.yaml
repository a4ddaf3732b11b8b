# It shares its kernel for experts with SGLang.
base: sglang
description: vLLM, with its kernels replayed as graphs
