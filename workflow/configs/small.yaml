# DisCover's claim on data that anyone can get, in two hours on two cores. docs/results.md gives the outcome.
datasets:
  lakh: {kind: midi, works: 300, versions: 3, seconds: 120, exclude: [covers80]}  # downloaded, unless `path` is given
  covers80: {kind: covers80}
train: lakh
test: [lakh, covers80]
seeds: [0, 1, 2]
training: {width: 0.125, crops: [172], epochs: 40, batch_size: 16, learning_rate: 1e-3, schedule: cosine, threads: 1}
discover: {transition_weight: 0.05, warm_up: 0.8}  # at the paper's weights, so short a training collapses
studies:
  - {name: discover-table4, encoders: [cqtnet]}
  - {name: controls, encoders: [cqtnet]}
  - {name: probes, encoders: [cqtnet]}
