base: bert-base
description: BERT large with its masked-token head (Devlin et al., 2018)
layers: 24
hidden: 1024
heads: 16
