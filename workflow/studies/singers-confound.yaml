# The config must have the two data sets named here. See workflow/configs/singers.yaml.
title: "Singers: what DisCover recovers when each training work has only a few singers"
kind: probes
probes: [singer, f0]
encoders: [ringnet]
scenarios: [{train: spread}, {train: confound, against: spread}]
rows:
  - label: "{encoder}"
  - label: Batches and normalisation alone
    objective: discover
    discover: {factors: [], mask_ratio: 0, alignment_weight: 0, transition_weight: 0}
  - label: "{encoder}-Dis"
    objective: discover
  - label: "{encoder}-Dis, true singer"
    objective: discover
    discover: {factors: [f0, singer]}
