# Three objectives with and without DisCover, on synthetic tunes with no confound. docs/results/discover.md gives the outcome.
datasets:
  tunes: {kind: demo, works: 300, versions: 8, seconds: 50, recast: independent}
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
models:
  - ringnet
  - ringnet-dis
  - ringnet-triplet
  - ringnet-triplet-dis
  - ringnet-clews
  - ringnet-clews-dis
  - {name: untrained, encoder: ringnet, training: {epochs: 0}}
