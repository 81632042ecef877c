# The timbre confound of small.yaml again, trained for longer. Run it in the same folder, to share that study's data.
datasets:
  tunes: {kind: demo, works: 300, versions: 8, seconds: 50, recast: independent}
  timbre-confound: {kind: demo, works: 300, versions: 8, seconds: 50, recast: confound-timbre}
  other-tunes: {kind: demo, works: 110, versions: 4, seconds: 50, recast: independent, exclude: [tunes]}
train: timbre-confound
test: [other-tunes]
seeds: [0, 1, 2]
training:
  width: 0.125
  crops: [32, 40, 48]
  epochs: 8
  batch_size: 32
  learning_rate: 3e-3
  schedule: cosine
  precision: fastest
  threads: 1
evaluation: {matching: track}  # whole tracks, as in the paper
models:
  - ringnet
  - ringnet-dis
  - {name: given-the-work, encoder: ringnet-dis, discover: {given_work: true}}
