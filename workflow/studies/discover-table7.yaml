# Published figures are MAP, P@10 and MR1, as the paper prints them.
# No row has KDM: the Euclidean row is Table 4's "w/o KDM".
title: "DisCover Table 7: the transition cost"
encoders: [tppnet, cqtnet]
rows:
  - label: Manhattan
    objective: discover
    discover: {factors: [], distance: manhattan}
    published:
      tppnet:
        shs100k/unseen: [0.344, 0.389, 79.87]
        covers80/unseen: [0.724, 0.082, 8.58]
      cqtnet:
        shs100k/unseen: [0.620, 0.603, 34.01]
        covers80/unseen: [0.814, 0.089, 4.41]
  - label: Euclidean
    objective: discover
    discover: {factors: [], distance: euclidean}
    published:
      tppnet:
        shs100k/unseen: [0.542, 0.551, 39.98]
        covers80/unseen: [0.805, 0.085, 7.06]
      cqtnet:
        shs100k/unseen: [0.649, 0.622, 32.34]
        covers80/unseen: [0.843, 0.093, 4.45]
  - label: Cosine
    objective: discover
    discover: {factors: [], distance: cosine}
    published:
      tppnet:
        shs100k/unseen: [0.473, 0.495, 44.08]
        covers80/unseen: [0.730, 0.084, 10.35]
      cqtnet:
        shs100k/unseen: [0.525, 0.538, 48.75]
        covers80/unseen: [0.784, 0.091, 5.15]
