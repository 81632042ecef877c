# DisCover's claim on data that anyone can get: Lakh arrangements, rendered.
datasets:
  lakh: {kind: midi, works: 750, versions: 3, seconds: 120, exclude: [covers80]}  # downloaded, unless `path` is given
  covers80: {kind: covers80}
train: lakh
test: [lakh, covers80]
seeds: [0, 1, 2]
training: {width: 0.25, crops: [172, 200, 228], epochs: 40, learning_rate: 1.5e-3, schedule: cosine}
studies:
  - {name: discover-table4, encoders: [cqtnet]}
  - {name: controls, encoders: [cqtnet]}
  - {name: probes, encoders: [cqtnet]}
