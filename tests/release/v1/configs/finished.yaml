# The release finished these runs. Their folders are kept, less the training states.
datasets:
  tunes: {kind: manifest, path: tunes.csv}
train: tunes
features: {max_lost: 0.1}
training: {width: 0.03125, epochs: 20, batch_size: 4, learning_rate: 2e-3, crops: [172], device: cpu, threads: 1}
models:
  - ki-cnn
  - tppnet
  - {encoder: pickinet, training: {crops: [24]}}
  - {encoder: cqtnet-dis, discover: {clusters: 2}}
  - {encoder: ringnet, objective: contrastive, training: {crops: [24]}}
singing:
  datasets:
    voices: {kind: manifest, path: voices.csv}
  train: [voices]
  training: {width: 0.25, epochs: 1, steps: 300, batch_size: 4, seconds: 1, augment: false}
  models: [compact]
