# Remakes `contour-v1`, the network that finds a hum's melody, with its calibration.
datasets:
  lakh: {kind: midi, exclude: [covers80]}  # downloaded, unless `path` is given
  covers80: {kind: covers80}  # only its titles are read
train: lakh
models:
  - name: contour-again
    encoder: contour
    training: {epochs: 4, batch_size: 2048, learning_rate: 3e-3, weight_decay: 0.05, precision: bf16}
