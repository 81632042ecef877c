# The release was stopped halfway through each of these runs. Three more would add 2.5 MB of states.
datasets:
  tunes: {kind: manifest, path: tunes.csv}
train: tunes
seeds: [1]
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
singing:
  datasets:
    voices: {kind: manifest, path: voices.csv}
  train: [voices]
  training: {width: 0.125, epochs: 3, steps: 2, batch_size: 4, seconds: 0.5, augment: false, device: cpu, threads: 1}
  models:
    - {encoder: compact, method: erm}
    - {encoder: compact, method: ncal2}
    - {encoder: compact, method: dind}
