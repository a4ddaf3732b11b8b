description: no software costs, and every optimisation, which compares chips alone
parallelisms: [tp, pp, ep, cp, fsdp, virtual_stages, optimizer, replicas]
kernels:
  attention_block: 128
spare_sram: {keeps_activations: true, keeps_weights: true, prefetches: true}
overlap: {dp: true, ep: true, pp: true, tp_pieces: 8}
