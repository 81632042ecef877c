# Remakes `starter-v1` on a GPU, with its whitening, aligner and calibration. docs/results/search.md is its card.
datasets:
  lakh: {kind: midi, exclude: [covers80]}  # downloaded, unless `path` is given
  covers80: {kind: covers80}
train: lakh
test: [covers80]
models:
  - name: starter-again
    encoder: ringnet
    objective: contrastive
    training:
      input: notes
      epochs: 10
      batch_size: 1024
      crops: [92]
      learning_rate: 2e-3
      weight_decay: 0.05
      schedule: cosine
