# Whether DisCover undoes a confound, on synthetic tunes, with no download. docs/results/discover.md gives the outcome and the time.
datasets:
  timbre-confound: {kind: demo, works: 300, versions: 8, seconds: 50, recast: confound-timbre}
  other-tunes: {kind: demo, works: 110, versions: 4, seconds: 50, recast: independent, exclude: [timbre-confound]}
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
models:  # tables/differences tests each pair of these
  - 2dfm
  - ringnet
  - {name: control, encoder: ringnet-dis, discover: {factors: [], mask_ratio: 0, alignment_weight: 0, transition_weight: 0}}
  - ringnet-dis
