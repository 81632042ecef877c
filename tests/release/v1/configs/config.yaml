# The release was stopped halfway through each of these runs, within an epoch.
datasets:
  tunes: {kind: manifest, path: tunes.csv}
train: tunes
features: {max_lost: 0.1}  # one track is no audio, so that the shards hold a failure
training: {width: 0.03125, epochs: 3, batch_size: 4, learning_rate: 2e-3, device: cpu, threads: 1}
models:
  # After fewer epochs all tracks embed alike, and rounding decides which epoch is kept.
  - {encoder: pickinet, training: {epochs: 15, crops: [24]}}
  # DisCover's critics grow with the embedding. With a built-in encoder, the state alone would be over 3 MB.
  - {encoder: "release_nets:Net-dis", training: {crops: [20], weight_decay: 0}, discover: {clusters: 2}}
singing:
  datasets:
    voices: {kind: manifest, path: voices.csv}
  train: [voices]
  training: {width: 0.125, epochs: 3, steps: 2, batch_size: 4, seconds: 0.5, augment: false}
  models: [{encoder: compact, method: al}]
