title: "Controls: how much of DisCover's gain needs KDM and GADM"
encoders: [tppnet, cqtnet]
rows:
  - label: "{encoder}"
    encoder: 2dfm
  - label: Untrained
    training: {epochs: 0}
  - label: "{encoder}"
  - label: Masking and stretching
    training: {augment: true}
  - label: Batches and normalisation alone
    objective: discover
    discover: {factors: [], mask_ratio: 0, alignment_weight: 0, transition_weight: 0}
  - label: LayerNorm and transition loss
    objective: discover
    discover: {factors: [], mask_ratio: 0, alignment_weight: 0}
  - label: "{encoder}-Dis"
    objective: discover
  - label: "{encoder}-Dis, given the work"
    objective: discover
    discover: {given_work: true}
