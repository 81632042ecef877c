# DisCover on real voices: any manifest with a column `singer`. docs/results/discover.md gives the method and the cost.
datasets:
  singers: &singers {kind: manifest, path: ~/data/singers.csv, folds: 3, disjoint: [singer]}
  any-singer: {<<: *singers, disjoint: []}  # every clip of the unseen works, which the probes need
  confound: {<<: *singers, confound: singer}
  spread: {<<: *singers, spread: singer}
train: singers
test: [singers, any-singer]
seeds: [0, 1, 2]
training:
  epochs: 6
  crops: [14]  # 6.5 s, for clips of 8 s
  learning_rate: 5e-4
  schedule: cosine
  augment: tempo
  precision: fastest
  threads: 1
evaluation: {matching: track}  # whole tracks, as in the paper
models:  # tables/differences tests each pair of these
  - 2dfm
  - starter
  - {name: base, init: starter}
  - {name: control, init: starter, discover: {factors: [], mask_ratio: 0, alignment_weight: 0, transition_weight: 0}}
  - {name: DisCover, init: starter, discover: true}
  - {name: DisCover with the singer, init: starter, discover: {factors: [f0, singer]}}
  # `starter` holds hardly anything of a singer. This small network, trained from nothing, holds much that could be hidden.
  - {name: head, encoder: frames, objective: contrastive, training: {width: 0.5, epochs: 40, learning_rate: 2e-3}}
  - {name: untrained head, encoder: frames, objective: contrastive, training: {width: 0.5, epochs: 0}}
studies:
  - {name: singers, base: [base, head]}
  - {name: singers-confound, base: base}
