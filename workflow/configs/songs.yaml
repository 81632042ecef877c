# Trains a transcriber to follow a synthetic singer through Lakh's accompaniments. It has not been run at this size.
singing:
  datasets:
    lakh: {kind: songs, clips: 3000, words: true, limit: {val: 100, test: 100}}  # downloaded, unless `path` is given
  train: [lakh]
  training: {epochs: 8, steps: 1500, precision: fastest}
  models: [voice, compact3]
