# ViT-B/16 (Dosovitskiy et al., 2021) on one 224 x 224 image, with mean pooling in place of a class token.
version: 1
sizes: {patches: 196, width: 768}
blocks:
  stem:
    tensors:
      image: {shape: [224, 224, 3], role: input}
      filters: {shape: [16, 16, 3, width], role: weight}
      positions: {shape: [patches, width], role: weight}
      patches: {shape: [patches, width]}
    ops:
      patches: {kind: conv, reads: [image, filters], stride: 16}
      placed: {kind: add, reads: [patches, positions]}
  encoder:
    repeat: 12
    tensors:
      x: {role: input}
      scale1: {shape: [2, width], role: weight}
      wq: {shape: [width, width], role: weight}
      wk: {shape: [width, width], role: weight}
      wv: {shape: [width, width], role: weight}
      wo: {shape: [width, width], role: weight}
      scale2: {shape: [2, width], role: weight}
      w1: {shape: [width, 4 * width], role: weight}
      w2: {shape: [4 * width, width], role: weight}
    ops:
      norm1: {kind: reduction, reads: [x, scale1], flops: 7, module: attention}
      query: {kind: matmul, reads: [norm1, wq], module: attention}
      key: {kind: matmul, reads: [norm1, wk], module: attention}
      value: {kind: matmul, reads: [norm1, wv], module: attention}
      mixed: {kind: attention, reads: [query, key, value], heads: 12, module: attention}
      out: {kind: matmul, reads: [mixed, wo], module: attention}
      sum1: {kind: add, reads: [x, out], module: attention}
      norm2: {kind: reduction, reads: [sum1, scale2], flops: 7, module: mlp}
      up: {kind: matmul, reads: [norm2, w1], module: mlp}
      gelu: {kind: pointwise, reads: up, flops: 8, module: mlp}
      down: {kind: matmul, reads: [gelu, w2], module: mlp}
      sum2: {kind: add, reads: [sum1, down], module: mlp}
  classifier:
    tensors:
      x: {role: input}
      pooled: {shape: [1, width]}
      classes: {shape: [width, 1000], role: weight}
    ops:
      pooled: {kind: reduction, reads: x, flops: 1}
      logits: {kind: matmul, reads: [pooled, classes]}
