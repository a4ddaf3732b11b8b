# Written by tools/calibrate_presets.py: the cross-validated error of each family, and what its rows covered.
cerebras-weight-streaming-train:
  error: 0.130
  rows: 19
  systems: [cs2, cs3]
  covers:
    chips: [1, 2]
    model/layers: [12, 40]
    model/hidden: [768, 5120]
    workload/batch: [64, 16384]
    workload/seq_len: [128, 2048]
    mapping/dp: [1, 2]
    model/mlp: [gated, plain]
    model/encoder: [false, true]
    workload/precision: [cb16, fp16]
    workload/weights: [cb16, fp16]
    workload/attention: [fused]
    mapping/place/weights: [memoryx]
    mapping/place/activations: [sram]
cerebras-whole-graph-stencil:
  error: 1.289
  rows: 2
  systems: [cs1]
  covers:
    workload/iterations: [7, 3500]
    workload/precision: [fp16]
    workload/encoding: [conv, dense]
    mapping/placement: [adjacent]
    mapping/place/weights: [sram]
    mapping/place/activations: [sram]
cerebras-whole-graph-train:
  error: 0.043
  rows: 2
  systems: [cs2]
  covers:
    model/layers: [12, 24]
    model/hidden: [768, 1024]
    workload/batch: [256, 1024]
    workload/seq_len: [128, 1024]
    model/mlp: [plain]
    model/encoder: [false, true]
    workload/precision: [fp16]
    workload/weights: [fp16]
    workload/attention: [fused]
    mapping/placement: [adjacent]
    mapping/place/weights: [sram]
    mapping/place/activations: [sram]
sn30-sections-train:
  error: 0.107
  rows: 11
  systems: [sn30]
  covers:
    model/layers: [1, 36]
    model/hidden: [768, 1600]
    workload/batch: [16, 16]
    workload/seq_len: [1024, 1024]
    model/mlp: [plain]
    workload/precision: [bf16]
    workload/weights: [bf16]
    workload/attention: [unfused]
    mapping/level: [o0, o3]
    mapping/place/weights: [ddr]
    mapping/place/activations: [ddr]
sn40l-sections-decode:
  error: 0.073
  rows: 7
  systems: [sn40l]
  covers:
    chips: [8, 16]
    model/layers: [32, 80]
    model/hidden: [4096, 8192]
    workload/seq_len: [128, 8192]
    workload/output_len: [1, 2048]
    mapping/tp: [8, 16]
    workload/precision: [bf16]
    workload/weights: [bf16]
    workload/kv: [bf16]
    workload/attention: [fused]
    mapping/level: [o1]
    mapping/place/weights: [hbm]
    mapping/place/kv: [hbm]
    mapping/place/activations: [hbm]
ipu-pipeline-train:
  error: 0.134
  rows: 5
  systems: [bow, gc200]
  covers:
    chips: [16, 256]
    model/layers: [12, 24]
    model/hidden: [768, 1024]
    workload/batch: [1536, 8192]
    workload/seq_len: [512, 1024]
    mapping/dp: [2, 32]
    mapping/pp: [4, 8]
    model/mlp: [plain]
    model/encoder: [false, true]
    workload/precision: [fp16]
    workload/weights: [fp16]
    workload/attention: [unfused]
    mapping/schedule: [grouped]
    mapping/place/weights: [sram]
    mapping/place/activations: [sram]
groq-static-decode:
  error: 0.094
  rows: 1
  systems: [groqchip]
  covers:
    chips: [576, 576]
    model/layers: [80, 80]
    model/hidden: [8192, 8192]
    workload/seq_len: [1024, 1024]
    mapping/tp: [8, 8]
    mapping/pp: [72, 72]
    workload/precision: [int8]
    workload/weights: [int8]
    workload/kv: [int8]
    workload/attention: [fused]
    mapping/place/weights: [sram]
    mapping/place/kv: [sram]
    mapping/place/activations: [sram]
groq-static-prefill:
  error: 0.047
  rows: 1
  systems: [groqchip]
  covers:
    model/layers: [12, 12]
    model/hidden: [768, 768]
    workload/seq_len: [128, 128]
    model/mlp: [plain]
    model/encoder: [true]
    workload/precision: [int8]
    workload/weights: [int8]
    workload/attention: [fused]
    mapping/place/weights: [sram]
    mapping/place/activations: [sram]
wormhole-packets-traffic:
  error: 0.030
  rows: 36
  systems: [wormhole-n150]
wormhole-tiled-decode:
  error: 0.061
  rows: 12
  systems: [wormhole-n150, wormhole-n300]
  covers:
    chips: [1, 8]
    model/layers: [16, 32]
    model/hidden: [2048, 4096]
    workload/batch: [1, 32]
    workload/seq_len: [128, 65536]
    mapping/tp: [1, 8]
    workload/precision: [bf16]
    workload/weights: [bfp8]
    workload/kv: [bfp8]
    workload/attention: [fused]
    mapping/dispatch: [trace]
    mapping/place/weights: [dram]
    mapping/place/kv: [dram]
    mapping/place/activations: [dram]
wormhole-tiled-matmul:
  error: 0.061
  rows: 18
  systems: [wormhole-n150]
  covers:
    workload/m: [512, 8192]
    workload/k: [512, 8192]
    workload/n: [512, 8192]
    workload/precision: [bf16, bfp4, bfp8]
    workload/weights: [bf16, bfp4, bfp8]
    mapping/dispatch: [trace]
    mapping/kernel: [tuned]
    mapping/layout: [interleaved, sharded]
    mapping/fidelity: [hifi2, hifi4, lofi]
    mapping/place/weights: [dram]
    mapping/place/activations: [dram, sram]
wormhole-tiled-prefill:
  error: 0.101
  rows: 12
  systems: [wormhole-n150, wormhole-n300]
  covers:
    chips: [1, 8]
    model/layers: [16, 32]
    model/hidden: [2048, 4096]
    workload/seq_len: [128, 65536]
    mapping/tp: [1, 8]
    workload/precision: [bf16]
    workload/weights: [bfp8]
    workload/kv: [bfp8]
    workload/attention: [fused]
    mapping/dispatch: [host]
    mapping/place/weights: [dram]
    mapping/place/kv: [dram]
    mapping/place/activations: [dram]
blackhole-tiled-matmul:
  error: 0.056
  rows: 18
  systems: [blackhole-p150]
  covers:
    workload/m: [640, 10240]
    workload/k: [832, 13312]
    workload/n: [832, 13312]
    workload/precision: [bf16, bfp4, bfp8]
    workload/weights: [bf16, bfp4, bfp8]
    mapping/dispatch: [trace]
    mapping/kernel: [tuned]
    mapping/layout: [interleaved, sharded]
    mapping/fidelity: [hifi2, hifi4, lofi]
    mapping/place/weights: [dram]
    mapping/place/activations: [dram, sram]
grayskull-tiled-matmul:
  error: 0.127
  rows: 34
  systems: [grayskull-e75]
  covers:
    workload/m: [512, 8192]
    workload/k: [512, 8192]
    workload/n: [512, 8192]
    workload/precision: [bf16, bfp4, bfp8, fp32]
    workload/weights: [bf16, bfp4, bfp8, fp32]
    mapping/dispatch: [host]
    mapping/kernel: [default, tuned]
    mapping/layout: [interleaved, sharded]
    mapping/fidelity: [hifi2, hifi4, lofi]
    mapping/place/weights: [dram]
    mapping/place/activations: [dram, sram]
nvidia-kernels-decode:
  error: 0.042
  rows: 16
  systems: [a100-40gb, h100]
  covers:
    chips: [1, 2]
    model/layers: [32, 32]
    model/hidden: [4096, 4096]
    workload/batch: [1, 64]
    workload/seq_len: [128, 1024]
    workload/output_len: [128, 1024]
    mapping/tp: [1, 2]
    workload/precision: [fp16]
    workload/weights: [fp16]
    workload/kv: [fp16]
    workload/attention: [fused]
    mapping/dispatch: [trace]
    mapping/place/weights: [hbm]
    mapping/place/kv: [hbm]
    mapping/place/activations: [hbm]
nvidia-kernels-matmul:
  error: 0.117
  rows: 13
  systems: [a100-40gb, a100-80gb]
  covers:
    workload/m: [64, 16384]
    workload/k: [64, 16384]
    workload/n: [64, 16384]
    workload/precision: [bf16, fp16]
    workload/weights: [bf16, fp16]
    mapping/dispatch: [host]
    mapping/place/weights: [hbm]
    mapping/place/activations: [hbm]
nvidia-kernels-train:
  error: 0.044
  rows: 13
  systems: [a100-80gb]
  covers:
    chips: [8, 3072]
    model/layers: [30, 128]
    model/hidden: [3072, 25600]
    workload/batch: [4, 3072]
    workload/seq_len: [2048, 2048]
    mapping/dp: [1, 32]
    mapping/tp: [2, 8]
    mapping/pp: [1, 64]
    model/mlp: [plain]
    workload/precision: [fp16]
    workload/weights: [fp16]
    workload/attention: [unfused]
    mapping/schedule: [1f1b, default]
    mapping/dispatch: [trace]
    mapping/place/weights: [hbm]
    mapping/place/activations: [hbm]
volta-kernels-matmul:
  error: 0.009
  rows: 2
  systems: [v100s]
  covers:
    workload/m: [1024, 4096]
    workload/k: [1024, 4096]
    workload/n: [1024, 4096]
    workload/precision: [fp16]
    workload/weights: [fp16]
    mapping/dispatch: [host]
    mapping/place/weights: [hbm]
    mapping/place/activations: [hbm]
