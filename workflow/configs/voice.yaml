# How the shipped transcriber, `voice`, is trained: Lakh melodies, sung by a synthesiser.
singing:
  datasets:
    lakh: {kind: midi, clips: 700}  # downloaded, unless `path` is given
  train: [lakh]
  models: [{encoder: compact, training: {epochs: 4, steps: 300, threads: 1}}]
