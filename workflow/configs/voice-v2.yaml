# Remakes the transcriber `voice-v2`: Lakh melodies, sung to words from text-to-speech voices.
singing:
  datasets:
    lakh: {kind: midi, clips: 3000, words: true}  # downloaded, unless `path` is given
  train: [lakh]
  models: [{encoder: compact2, training: {epochs: 6, steps: 1200, threads: 1}}]
