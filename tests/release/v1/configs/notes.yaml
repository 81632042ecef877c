# The release was stopped halfway through this run, which trains from the shards of notes.
datasets:
  scores: {kind: midi, path: midi}
train: scores
models:
  - encoder: release_nets:Net
    objective: contrastive
    training: {input: notes, epochs: 3, batch_size: 32, learning_rate: 2e-3, crops: [20], device: cpu, threads: 1}
