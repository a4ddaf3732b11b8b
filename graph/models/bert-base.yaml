base: gpt2-small
description: BERT base with its masked-token head (Devlin et al., 2018)
vocab: 30522
max_positions: 512
token_types: 2
norm_place: after
encoder: true
embedding_norm: true
bias: {head: true}
