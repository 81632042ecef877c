# Remakes the transcriber `voice-v1`: Lakh melodies, sung to vowels by a formant synthesiser.
singing:
  datasets:
    lakh: {kind: midi, clips: 700}  # downloaded, unless `path` is given
  train: [lakh]
  models: [{encoder: compact, training: {epochs: 4, steps: 300, threads: 1}}]
