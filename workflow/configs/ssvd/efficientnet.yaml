# The EfficientNet baseline, cut to minutes on a CPU. Without `limit` and `training` it is the published one.
singing:
  datasets:
    ssvd: {kind: ssvd, path: ~/data/ssvd, limit: {val: 1, test: 12}}
  train: [ssvd]
  models:
    - {name: untrained, encoder: efficientnet, training: {epochs: 0}}
    - encoder: efficientnet
      training: {epochs: 1, steps: 400, learning_rate: 1e-3, head_rate: 1e-3, schedule: cosine}
