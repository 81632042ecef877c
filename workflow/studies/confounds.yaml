# The config must have the two data sets named here: its `train` set again, each with a confound. See large.yaml.
title: "Confounds: what DisCover recovers when timbre or register goes with the work in training"
encoders: [ringnet]
scenarios: [{}, {train: timbre-confound}, {train: register-confound}]
rows:
  - label: "{encoder}"
    encoder: 2dfm
  - label: "{encoder}"
  - label: Batches and normalisation alone
    objective: discover
    discover: {factors: [], mask_ratio: 0, alignment_weight: 0, transition_weight: 0}
  - label: w/o KDM
    objective: discover
    discover: {factors: []}
  - label: "{encoder}-Dis"
    objective: discover
  - label: "{encoder}-Dis, given the work"
    objective: discover
    discover: {given_work: true}
