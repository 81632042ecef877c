# DisCover's claim on synthetic tunes, with no download, on two cores. docs/results/discover.md gives the outcome and the time.
datasets:
  tunes: {kind: demo, works: 300, versions: 8, seconds: 50, recast: independent}
  timbre-confound: {kind: demo, works: 300, versions: 8, seconds: 50, recast: confound-timbre}
  register-confound: {kind: demo, works: 300, versions: 8, seconds: 50, recast: confound-register}
  other-tunes: {kind: demo, works: 110, versions: 4, seconds: 50, recast: independent, exclude: [tunes]}
train: tunes
test: [other-tunes]
seeds: [0, 1, 2]
training:
  width: 0.125
  crops: [32, 40, 48]
  epochs: 3
  batch_size: 32
  learning_rate: 3e-3
  schedule: cosine
  precision: fastest
  threads: 1
evaluation: {matching: track}  # whole tracks, as in the paper
studies: [confounds]
