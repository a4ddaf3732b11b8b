# Written by tools/calibrate_presets.py: the cross-validated error of each family, and what its rows covered.
nvidia-kernels-decode-only-attention:
  error: 0.101
  rows: 72
  systems: [a100-80gb, h100, h200]
  covers:
    software: [sglang]
    model/layers: [32, 32]
    model/hidden: [4096, 4096]
    workload/batch: [1, 256]
    workload/seq_len: [512, 32768]
    workload/precision: [bf16]
    workload/weights: [bf16]
    workload/kv: [bf16]
    workload/attention: [fused]
    mapping/dispatch: [trace]
    mapping/place/weights: [hbm]
    mapping/place/kv: [hbm]
    mapping/place/activations: [hbm]
nvidia-kernels-matmul:
  error: 0.104
  rows: 235
  systems: [a100-40gb, a100-80gb, h100, h200]
  covers:
    software: [pytorch, sglang, vllm-2024]
    workload/m: [1, 16384]
    workload/k: [64, 28672]
    workload/n: [64, 57344]
    workload/precision: [bf16, fp16, fp8]
    workload/weights: [bf16, fp16, fp8]
    mapping/dispatch: [host, trace]
    mapping/place/weights: [hbm]
    mapping/place/activations: [hbm]
nvidia-kernels-prefill-only-activation:
  error: 0.191
  rows: 16
  systems: [a100-80gb, h100]
  covers:
    software: [vllm-2024]
    model/layers: [32, 32]
    model/hidden: [4096, 4096]
    workload/seq_len: [1, 4096]
    workload/precision: [fp16]
    workload/weights: [fp16]
    workload/kv: [fp16]
    workload/attention: [fused]
    mapping/dispatch: [trace]
    mapping/place/weights: [hbm]
    mapping/place/kv: [hbm]
    mapping/place/activations: [hbm]
nvidia-kernels-prefill-only-attention:
  error: 0.081
  rows: 75
  systems: [a100-80gb, h100, h200]
  covers:
    software: [sglang]
    model/layers: [32, 32]
    model/hidden: [4096, 4096]
    workload/batch: [1, 256]
    workload/seq_len: [256, 16384]
    workload/precision: [bf16]
    workload/weights: [bf16]
    workload/kv: [bf16]
    workload/attention: [fused]
    mapping/dispatch: [trace]
    mapping/place/weights: [hbm]
    mapping/place/kv: [hbm]
    mapping/place/activations: [hbm]
nvidia-kernels-prefill-only-experts:
  error: 0.135
  rows: 93
  systems: [a100-80gb, h100, h200]
  covers:
    software: [sglang]
    model/layers: [32, 32]
    model/hidden: [2048, 7168]
    workload/seq_len: [1, 4096]
    workload/precision: [bf16]
    workload/weights: [bf16]
    workload/kv: [bf16]
    workload/attention: [fused]
    workload/routing: [even]
    mapping/dispatch: [trace]
    mapping/place/weights: [hbm]
    mapping/place/kv: [hbm]
    mapping/place/activations: [hbm]
nvidia-kernels-prefill-only-norm:
  error: 0.090
  rows: 22
  systems: [a100-80gb, h100]
  covers:
    software: [vllm-2024]
    model/layers: [32, 32]
    model/hidden: [4096, 8192]
    workload/seq_len: [1, 4096]
    workload/precision: [fp16]
    workload/weights: [fp16]
    workload/kv: [fp16]
    workload/attention: [fused]
    mapping/dispatch: [trace]
    mapping/place/weights: [hbm]
    mapping/place/kv: [hbm]
    mapping/place/activations: [hbm]
nvidia-kernels-prefill-only-residual:
  error: 0.186
  rows: 18
  systems: [a100-80gb, h100]
  covers:
    software: [vllm-2024]
    model/layers: [32, 32]
    model/hidden: [4096, 8192]
    workload/seq_len: [1, 4096]
    workload/precision: [fp16]
    workload/weights: [fp16]
    workload/kv: [fp16]
    workload/attention: [fused]
    mapping/dispatch: [trace]
    mapping/place/weights: [hbm]
    mapping/place/kv: [hbm]
    mapping/place/activations: [hbm]
nvidia-messages-collective:
  error: 0.125
  rows: 181
  systems: [a100-80gb, h100, h200]
  covers:
    software: [pytorch, trtllm]
    chips: [2, 16]
    mapping/tp: [2, 16]
nvidia-kernels-decode:
  error: 0.071
  rows: 133
  systems: [a100-40gb, h100]
  covers:
    software: [trtllm-2024, vllm-2024]
    chips: [1, 4]
    model/layers: [32, 80]
    model/hidden: [4096, 8192]
    workload/batch: [1, 64]
    workload/seq_len: [128, 2048]
    workload/output_len: [128, 2048]
    mapping/tp: [1, 4]
    workload/precision: [fp16]
    workload/weights: [fp16]
    workload/kv: [fp16]
    workload/attention: [fused]
    mapping/dispatch: [trace]
    mapping/place/weights: [hbm]
    mapping/place/kv: [hbm]
    mapping/place/activations: [hbm]
nvidia-kernels-decode-experts:
  error: 0.051
  rows: 26
  systems: [a100-40gb, h100]
  covers:
    software: [trtllm-2024, vllm-2024]
    chips: [4, 4]
    model/layers: [32, 32]
    model/hidden: [4096, 4096]
    workload/batch: [1, 64]
    workload/seq_len: [128, 2048]
    workload/output_len: [128, 2048]
    mapping/tp: [4, 4]
    workload/precision: [fp16]
    workload/weights: [fp16]
    workload/kv: [fp16]
    workload/attention: [fused]
    mapping/dispatch: [trace]
    mapping/place/weights: [hbm]
    mapping/place/kv: [hbm]
    mapping/place/activations: [hbm]
nvidia-kernels-train:
  error: 0.063
  rows: 120
  systems: [a100-80gb, h100]
  covers:
    software: [llm-foundry, megatron, megatron-2022]
    chips: [4, 16384]
    model/layers: [24, 128]
    model/hidden: [1024, 25600]
    workload/batch: [4, 6144]
    workload/seq_len: [512, 1048576]
    mapping/dp: [1, 512]
    mapping/tp: [1, 8]
    mapping/pp: [1, 64]
    mapping/cp: [1, 32]
    mapping/fsdp: [1, 512]
    model/mlp: [gated, plain]
    workload/precision: [bf16, fp16, fp8]
    workload/weights: [bf16, fp16, fp8]
    workload/attention: [fused, unfused]
    mapping/schedule: [1f1b, default]
    mapping/dispatch: [trace]
    mapping/place/weights: [hbm]
    mapping/place/activations: [hbm]
nvidia-kernels-train-experts:
  error: 0.227
  rows: 5
  systems: [h100]
  covers:
    software: [megatron]
    chips: [16, 256]
    model/layers: [36, 94]
    model/hidden: [2048, 4096]
    workload/batch: [512, 8192]
    workload/seq_len: [4096, 4096]
    mapping/dp: [8, 16]
    mapping/tp: [1, 2]
    mapping/pp: [1, 8]
    model/window/tokens: [128, default]
    workload/precision: [bf16, fp8]
    workload/weights: [bf16, fp8]
    workload/attention: [fused]
    workload/routing: [even]
    mapping/schedule: [1f1b, default]
    mapping/dispatch: [trace]
    mapping/place/weights: [hbm]
    mapping/place/activations: [hbm]
volta-kernels-matmul:
  error: 0.014
  rows: 2
  systems: [v100s]
  covers:
    software: [pytorch]
    workload/m: [1024, 4096]
    workload/k: [1024, 4096]
    workload/n: [1024, 4096]
    workload/precision: [fp16]
    workload/weights: [fp16]
    mapping/dispatch: [host]
    mapping/place/weights: [hbm]
    mapping/place/activations: [hbm]
tpu-kernels-train:
  error: 0.075
  rows: 38
  systems: [tpu-v4, tpu-v5e, tpu-v5p]
  covers:
    software: [xla]
    chips: [64, 8192]
    model/layers: [32, 128]
    model/hidden: [4096, 16384]
    workload/batch: [128, 49152]
    workload/seq_len: [2048, 2048]
    mapping/dp: [16, 8192]
    mapping/tp: [1, 16]
    mapping/fsdp: [16, 256]
    workload/precision: [bf16]
    workload/weights: [bf16]
    workload/attention: [fused]
    mapping/dispatch: [trace]
    mapping/place/weights: [hbm]
    mapping/place/activations: [hbm]
tpu-messages-collective:
  error: 0.125
  rows: 1
  systems: [tpu-v5e]
  covers:
    software: [xla]
    chips: [4, 4]
    mapping/tp: [4, 4]
neuron-kernels-decode:
  error: 0.078
  rows: 26
  systems: [inferentia2, trainium1]
  covers:
    software: [neuron]
    chips: [12, 16]
    model/layers: [32, 80]
    model/hidden: [4096, 8192]
    workload/seq_len: [192, 12288]
    mapping/tp: [12, 16]
    workload/precision: [bf16]
    workload/weights: [bf16, int8]
    workload/kv: [bf16]
    workload/attention: [fused]
    mapping/dispatch: [trace]
    mapping/place/weights: [hbm]
    mapping/place/kv: [hbm]
    mapping/place/activations: [hbm]
neuron-kernels-prefill:
  error: 0.273
  rows: 21
  systems: [inferentia2, trainium1]
  covers:
    software: [neuron]
    chips: [12, 16]
    model/layers: [32, 80]
    model/hidden: [4096, 8192]
    workload/seq_len: [128, 8192]
    mapping/tp: [12, 16]
    workload/precision: [bf16]
    workload/weights: [bf16, int8]
    workload/kv: [bf16]
    workload/attention: [fused]
    mapping/dispatch: [trace]
    mapping/place/weights: [hbm]
    mapping/place/kv: [hbm]
    mapping/place/activations: [hbm]
neuron-kernels-train:
  error: 0.430
  rows: 2
  systems: [trainium1]
  covers:
    software: [neuron]
    chips: [512, 512]
    model/layers: [32, 80]
    model/hidden: [4096, 8192]
    workload/batch: [1024, 1024]
    workload/seq_len: [8192, 8192]
    mapping/dp: [4, 32]
    mapping/tp: [16, 16]
    mapping/pp: [1, 8]
    workload/precision: [bf16]
    workload/weights: [bf16]
    workload/attention: [fused]
    mapping/schedule: [1f1b, default]
    mapping/dispatch: [trace]
    mapping/place/weights: [hbm]
    mapping/place/activations: [hbm]
gaudi-kernels-decode:
  error: 0.091
  rows: 19
  systems: [gaudi2]
  covers:
    software: [synapse]
    chips: [1, 2]
    model/layers: [32, 80]
    model/hidden: [4096, 8192]
    workload/batch: [1, 2429]
    workload/seq_len: [128, 2048]
    workload/output_len: [128, 2048]
    mapping/tp: [1, 2]
    workload/precision: [bf16, fp8]
    workload/weights: [bf16, fp8]
    workload/kv: [bf16, fp8]
    workload/attention: [fused]
    mapping/dispatch: [trace]
    mapping/place/weights: [hbm]
    mapping/place/kv: [hbm]
    mapping/place/activations: [hbm]
gaudi-kernels-prefill:
  error: 0.123
  rows: 6
  systems: [gaudi2]
  covers:
    software: [synapse]
    chips: [1, 8]
    model/layers: [32, 80]
    model/hidden: [4096, 8192]
    workload/seq_len: [128, 2048]
    mapping/tp: [1, 8]
    workload/precision: [fp8]
    workload/weights: [fp8]
    workload/kv: [fp8]
    workload/attention: [fused]
    mapping/dispatch: [trace]
    mapping/place/weights: [hbm]
    mapping/place/kv: [hbm]
    mapping/place/activations: [hbm]
cerebras-halo-exchange-stencil:
  error: 0.009
  rows: 11
  systems: [cs2]
  covers:
    software: [csl]
    workload/iterations: [1000, 100000]
    workload/precision: [fp32]
    workload/encoding: [direct]
    workload/tile: [200x200x1000, 600x600x1000, 755x500x1000, 755x900x1000, 755x990x1000, 755x994x100, 755x994x1000, 755x994x300, 755x994x400, 755x994x500]
cerebras-mesh-decode-only-layer:
  error: 0.024
  rows: 6
  systems: [cs2]
  covers:
    software: [csl]
    model/layers: [32, 40]
    model/hidden: [4096, 5120]
    workload/seq_len: [4096, 4096]
    workload/precision: [fp16]
    workload/weights: [fp16]
    workload/kv: [fp16]
    workload/attention: [fused]
    mapping/dispatch: [trace]
    mapping/place/weights: [sram]
    mapping/place/kv: [sram]
    mapping/place/activations: [sram]
cerebras-mesh-prefill-only-layer:
  error: 0.026
  rows: 6
  systems: [cs2]
  covers:
    software: [csl]
    model/layers: [32, 40]
    model/hidden: [4096, 5120]
    workload/seq_len: [4096, 4096]
    workload/precision: [fp16]
    workload/weights: [fp16]
    workload/kv: [fp16]
    workload/attention: [fused]
    mapping/dispatch: [trace]
    mapping/place/weights: [sram]
    mapping/place/kv: [sram]
    mapping/place/activations: [sram]
cerebras-weight-streaming-prefill:
  error: 0.275
  rows: 1
  systems: [cs3]
  covers:
    software: [cstorch]
    model/layers: [10, 10]
    model/hidden: [768, 768]
    workload/batch: [120, 120]
    workload/seq_len: [2048, 2048]
    model/mlp: [plain]
    workload/precision: [fp16]
    workload/weights: [fp16]
    workload/kv: [fp16]
    workload/attention: [fused]
    mapping/place/weights: [memoryx]
    mapping/place/kv: [sram]
    mapping/place/activations: [sram]
cerebras-weight-streaming-train:
  error: 0.229
  rows: 21
  systems: [cs2, cs3]
  covers:
    software: [cstorch]
    chips: [1, 2]
    model/layers: [12, 40]
    model/hidden: [480, 5120]
    workload/batch: [64, 16384]
    workload/seq_len: [128, 4096]
    mapping/dp: [1, 2]
    model/mlp: [gated, plain]
    model/encoder: [false, true]
    workload/precision: [cb16, fp16]
    workload/weights: [cb16, fp16]
    workload/attention: [fused]
    mapping/place/weights: [memoryx]
    mapping/place/activations: [sram]
cerebras-whole-graph-stencil:
  error: 1.285
  rows: 2
  systems: [cs1]
  covers:
    software: [cstorch]
    workload/iterations: [7, 3500]
    workload/precision: [fp16]
    workload/encoding: [conv, dense]
    mapping/placement: [adjacent]
    mapping/place/weights: [sram]
    mapping/place/activations: [sram]
cerebras-whole-graph-train:
  error: 0.057
  rows: 2
  systems: [cs2]
  covers:
    software: [cstorch]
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
  error: 0.130
  rows: 15
  systems: [sn30]
  covers:
    software: [sambaflow, sambaflow-tuned]
    model/layers: [1, 48]
    model/hidden: [768, 5120]
    workload/batch: [16, 512]
    workload/seq_len: [1024, 8192]
    model/mlp: [gated, plain]
    workload/precision: [bf16]
    workload/weights: [bf16]
    workload/attention: [fused, unfused]
    mapping/level: [o0, o1, o3]
    mapping/place/weights: [ddr]
    mapping/place/activations: [ddr]
    chips: [1, 32]
    mapping/dp: [1, 32]
sn30-sections-matmul:
  error: 0.114
  rows: 4
  systems: [sn10]
  covers:
    software: [sambaflow-early]
    workload/m: [128, 2048]
    workload/k: [128, 2048]
    workload/n: [128, 2048]
    workload/precision: [bf16]
    workload/weights: [bf16]
    mapping/level: [o1]
    mapping/place/weights: [ddr]
    mapping/place/activations: [ddr]
sn40l-sections-decode:
  error: 0.082
  rows: 7
  systems: [sn40l]
  covers:
    software: [sambaflow-fused]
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
ipu-noc-messages-collective:
  error: 0.119
  rows: 14
  systems: [gc2]
  covers:
    software: [poplar]
    workload/precision: [default, fp32]
ipu-pipeline-matmul:
  error: 0.064
  rows: 18
  systems: [gc2, gc200]
  covers:
    software: [poplar]
    workload/m: [128, 10240]
    workload/k: [128, 10240]
    workload/n: [128, 10240]
    workload/precision: [fp16, fp32]
    workload/weights: [fp16, fp32]
    mapping/place/weights: [sram]
    mapping/place/activations: [sram]
ipu-pipeline-train:
  error: 0.106
  rows: 11
  systems: [bow, gc200]
  covers:
    software: [poplar]
    chips: [16, 256]
    model/layers: [12, 24]
    model/hidden: [768, 1024]
    workload/batch: [256, 65536]
    workload/seq_len: [128, 1024]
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
  error: 0.096
  rows: 1
  systems: [groqchip]
  covers:
    software: [groqware]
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
  error: 0.240
  rows: 5
  systems: [groqchip]
  covers:
    software: [groqflow, groqware]
    model/layers: [2, 12]
    model/hidden: [128, 768]
    workload/batch: [1, 2]
    workload/seq_len: [128, 256]
    model/mlp: [plain]
    model/encoder: [true]
    workload/precision: [fp16, int8]
    workload/weights: [fp16, int8]
    workload/attention: [fused]
    mapping/place/weights: [sram]
    mapping/place/activations: [sram]
wormhole-packets-traffic:
  error: 0.028
  rows: 36
  systems: [wormhole-n150]
  covers:
    software: [tt-metal]
wormhole-tiled-matmul:
  error: 0.083
  rows: 40
  systems: [wormhole-n150]
  covers:
    software: [tt-metal, tt-metal-early]
    workload/m: [512, 8192]
    workload/k: [512, 8192]
    workload/n: [512, 32768]
    workload/precision: [bf16, bfp4, bfp8]
    workload/weights: [bf16, bfp4, bfp8]
    mapping/dispatch: [host, trace]
    mapping/kernel: [tuned]
    mapping/layout: [interleaved, sharded]
    mapping/fidelity: [hifi2, hifi4, lofi]
    mapping/place/weights: [dram]
    mapping/place/activations: [dram, sram]
wormhole-messages-collective:
  error: 0.157
  rows: 5
  systems: [wormhole-n300]
  covers:
    software: [tt-metal]
    chips: [8, 8]
    mapping/tp: [8, 8]
blackhole-messages-collective:
  error: 0.152
  rows: 13
  systems: [blackhole-p150]
  covers:
    software: [tt-metal]
    chips: [8, 8]
    mapping/tp: [8, 8]
blackhole-tiled-matmul:
  error: 0.076
  rows: 44
  systems: [blackhole-p150]
  covers:
    software: [tt-metal, tt-metal-early]
    workload/m: [640, 10240]
    workload/k: [832, 13312]
    workload/n: [832, 53248]
    workload/precision: [bf16, bfp4, bfp8]
    workload/weights: [bf16, bfp4, bfp8]
    mapping/dispatch: [host, trace]
    mapping/kernel: [tuned]
    mapping/layout: [interleaved, sharded]
    mapping/fidelity: [hifi2, hifi4, lofi]
    mapping/place/weights: [dram]
    mapping/place/activations: [dram, sram]
grayskull-tiled-matmul:
  error: 0.135
  rows: 34
  systems: [grayskull-e75]
  covers:
    software: [tt-metal-early]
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
wormhole-tiled-decode:
  error: 0.142
  rows: 40
  systems: [wormhole-galaxy, wormhole-n150, wormhole-n300]
  covers:
    software: [tt-metal, tt-metal-early, tt-metal-galaxy]
    chips: [1, 32]
    model/layers: [16, 80]
    model/hidden: [2048, 8192]
    workload/batch: [1, 1024]
    workload/seq_len: [128, 65536]
    mapping/tp: [1, 32]
    workload/precision: [bf16]
    workload/weights: [bfp8]
    workload/kv: [bfp8]
    workload/attention: [fused]
    mapping/dispatch: [trace]
    mapping/place/weights: [dram]
    mapping/place/kv: [dram]
    mapping/place/activations: [dram]
    mapping/dp: [1, 32]
    model/mlp: [gated, plain]
wormhole-tiled-prefill:
  error: 0.192
  rows: 22
  systems: [wormhole-galaxy, wormhole-n150, wormhole-n300]
  covers:
    software: [tt-metal, tt-metal-early, tt-metal-galaxy]
    chips: [1, 32]
    model/layers: [16, 80]
    model/hidden: [2048, 8192]
    workload/seq_len: [128, 65536]
    mapping/tp: [1, 32]
    workload/precision: [bf16]
    workload/weights: [bfp8]
    workload/kv: [bfp8]
    workload/attention: [fused]
    mapping/dispatch: [host]
    mapping/place/weights: [dram]
    mapping/place/kv: [dram]
    mapping/place/activations: [dram]
    workload/batch: [1, 32]
    mapping/dp: [1, 32]
    model/mlp: [gated, plain]
wormhole-tiled-decode-experts:
  error: 0.077
  rows: 1
  systems: [wormhole-n300]
  covers:
    software: [tt-metal]
    chips: [8, 8]
    model/layers: [32, 32]
    model/hidden: [4096, 4096]
    workload/batch: [32, 32]
    workload/seq_len: [128, 128]
    mapping/tp: [8, 8]
    workload/precision: [bf16]
    workload/weights: [bfp8]
    workload/kv: [bfp8]
    workload/attention: [fused]
    mapping/dispatch: [trace]
    mapping/place/weights: [dram]
    mapping/place/kv: [dram]
    mapping/place/activations: [dram]
wormhole-tiled-prefill-experts:
  error: 0.250
  rows: 1
  systems: [wormhole-n300]
  covers:
    software: [tt-metal]
    chips: [8, 8]
    model/layers: [32, 32]
    model/hidden: [4096, 4096]
    workload/seq_len: [128, 128]
    mapping/tp: [8, 8]
    workload/precision: [bf16]
    workload/weights: [bfp8]
    workload/kv: [bfp8]
    workload/attention: [fused]
    mapping/dispatch: [host]
    mapping/place/weights: [dram]
    mapping/place/kv: [dram]
    mapping/place/activations: [dram]
