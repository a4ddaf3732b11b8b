# A vision transformer that is written down operator by operator, trained on a wafer.
system: cs2
workload: {kind: graph, file: graphs/vit-base.yaml, mode: train, batch: 256}
