# The compact transcriber on SSVD v2.0, beside the shipped one.
singing:
  datasets:
    ssvd: {kind: ssvd, path: ~/data/ssvd}
  train: [ssvd]
  models: [voice, compact]
