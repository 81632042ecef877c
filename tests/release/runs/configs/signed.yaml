# The release downloaded these tracks, whose addresses hold a password and tokens, and finished this run.
datasets:
  web: {kind: manifest, path: signed.csv}
train: web
training: {epochs: 3, batch_size: 4, learning_rate: 2e-3, crops: [20], device: cpu, threads: 1}
models: ["release_nets:Net"]
