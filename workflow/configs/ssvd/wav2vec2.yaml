# wav2vec 2.0 through both phases, cut to half an hour on a core: three of its twelve layers, and short epochs.
singing:
  datasets:
    ssvd: {kind: ssvd, path: ~/data/ssvd, limit: {val: 2, test: 24}}
    simulated: {kind: ssvd, path: ~/data/ssvd, limit: {val: 2, test: 1}, simulate: {semitones: 7, formants: 1.2}}
  train: [ssvd, simulated]  # NCAL needs two groups, and the simulated set has them
  test: [ssvd]
  training: {layers: 3, probe_epochs: 1, epochs: 1, steps: 250, batch_size: 4, seconds: 1.5, learning_rate: 2e-4,
             optimiser: adam, head_rate: 2e-3, schedule: cosine}
  models:
    - {name: untrained, encoder: facebook/wav2vec2-base-960h, training: {probe_epochs: 0, epochs: 0}}
    - {encoder: facebook/wav2vec2-base-960h, method: erm}
    - {encoder: facebook/wav2vec2-base-960h, method: ncal2, lambda: 0.2, eta3: 1e-3}
features: {max_lost: 0.25}
