# Reproduces the `starter` weights on one CPU core. docs/starter.md is their card.
datasets:
  lakh: {kind: midi, exclude: [covers80]}  # downloaded, unless `path` is given
  covers80: {kind: covers80}
train: lakh
test: [covers80]
evaluation: {matching: segments}
models:
  - name: starter-again
    encoder: ringnet
    objective: contrastive
    training:
      input: notes
      width: 0.5
      epochs: 2
      batch_size: 128
      crops: [68]
      learning_rate: 2e-3
      weight_decay: 0.05
      schedule: cosine
      precision: bf16  # slow on a CPU without bf16 instructions; leave it out there
      threads: 1
