# Remakes the transcriber `voice-v3`, which follows a synthetic singer through Lakh's accompaniments.
singing:
  datasets:
    lakh: {kind: songs, clips: 9000, words: true, limit: {train: 2000, val: 60, test: 60}}  # downloaded, unless `path` is given
  train: [lakh]
  models: [{encoder: compact3, training: {epochs: 10, steps: 450, average_with: 4, threads: 1}}]
