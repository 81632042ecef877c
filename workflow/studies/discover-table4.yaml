# Published figures are MAP, P@10 and MR1, as the paper prints them.
title: "DisCover Table 4: without KDM, and without GADM"
encoders: [tppnet, cqtnet]
scenarios: [{split: unseen}, {data: collection, split: unseen}]
rows:
  - label: "{encoder}-Dis"
    objective: discover
    published:
      tppnet:
        shs100k/unseen: [0.565, 0.567, 41.60]
        covers80/unseen: [0.814, 0.091, 7.81]
      cqtnet:
        shs100k/unseen: [0.658, 0.627, 37.98]
        covers80/unseen: [0.856, 0.091, 5.11]
  - label: w/o KDM
    objective: discover
    discover: {factors: []}
    published:
      tppnet:
        shs100k/unseen: [0.542, 0.551, 39.98]
        covers80/unseen: [0.805, 0.085, 7.06]
      cqtnet:
        shs100k/unseen: [0.649, 0.622, 32.34]
        covers80/unseen: [0.843, 0.093, 4.45]
  - label: w/o GADM
    objective: discover
    discover: {gadm: false}
    published:
      tppnet:
        shs100k/unseen: [0.497, 0.522, 48.55]
        covers80/unseen: [0.790, 0.087, 8.34]
      cqtnet:
        shs100k/unseen: [0.619, 0.607, 36.66]
        covers80/unseen: [0.833, 0.088, 7.17]
  - label: "{encoder}"
    published:
      tppnet:
        shs100k/unseen: [0.419, 0.455, 45.85]
        covers80/unseen: [0.757, 0.084, 5.81]
      cqtnet:
        shs100k/unseen: [0.571, 0.573, 31.69]
        covers80/unseen: [0.805, 0.087, 6.58]
