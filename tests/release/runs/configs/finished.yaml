# The release finished these runs and wrote their tables.
datasets:
  tunes: {kind: manifest, path: tunes.csv}
train: tunes
seeds: [0]
training: {epochs: 3, batch_size: 4, learning_rate: 2e-3, crops: [20], device: cpu, threads: 1}
discover: {clusters: 2}
triplet: {versions: 2}
clews: {versions: 2}
models:
  - {name: classification, encoder: "release_nets:Net"}
  - {name: discover, encoder: "release_nets:Net-dis"}
  - {name: contrastive, encoder: "release_nets:Net", objective: contrastive}
  - {name: triplet, encoder: "release_nets:Net-triplet"}
  - {name: clews, encoder: "release_nets:Net-clews"}
  - {name: triplet-discover, encoder: "release_nets:Net-triplet-dis"}
singing:
  datasets:
    voices: {kind: manifest, path: voices.csv}
  train: [voices]
  training: {width: 0.125, epochs: 3, steps: 2, batch_size: 4, seconds: 0.5, augment: false, device: cpu, threads: 1}
  models:
    - {encoder: compact, method: erm}
    - {encoder: compact, method: al}
    - {encoder: compact, method: ncal1}
    - {encoder: compact, method: ncal2}
    - {encoder: compact, method: dind}
