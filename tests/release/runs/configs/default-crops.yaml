# The release finished this run, with default crops that are far longer than its tracks.
datasets:
  tunes: {kind: manifest, path: tunes.csv}
train: tunes
training: {epochs: 3, batch_size: 4, learning_rate: 2e-3, device: cpu, threads: 1}
models: ["release_nets:Net"]
