# The data set must have a column `singer`. See workflow/configs/singers.yaml.
title: "Singers: whether DisCover hides the singer and the register, and whether that finds more covers"
kind: probes
probes: [singer, f0]
encoders: [ringnet]
rows:
  - label: "{encoder}"
  - label: Batches and normalisation alone
    objective: discover
    discover: {factors: [], mask_ratio: 0, alignment_weight: 0, transition_weight: 0}
  - label: w/o KDM
    objective: discover
    discover: {factors: []}
  - label: w/o GADM
    objective: discover
    discover: {gadm: false}
  - label: "{encoder}-Dis"
    objective: discover
  - label: "{encoder}-Dis, true singer"
    objective: discover
    discover: {factors: [f0, singer]}
