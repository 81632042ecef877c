# Published figures are MAP, P@10 and MR1, as the paper prints them.
# No row has GADM: the last is Table 4's "w/o GADM".
title: "DisCover Table 5: which prior knowledge, with and without the trade-off"
encoders: [tppnet, cqtnet]
rows:
  - label: "{encoder}"
    published:
      tppnet:
        shs100k/unseen: [0.420, 0.454, 44.33]
        covers80/unseen: [0.757, 0.084, 5.81]
      cqtnet:
        shs100k/unseen: [0.569, 0.572, 31.90]
        covers80/unseen: [0.805, 0.087, 6.58]
  - label: F0
    objective: discover
    discover: {gadm: false, factors: [f0], tradeoff: false}
    published:
      tppnet:
        shs100k/unseen: [0.457, 0.485, 48.20]
        covers80/unseen: [0.764, 0.086, 7.54]
      cqtnet:
        shs100k/unseen: [0.585, 0.580, 34.52]
        covers80/unseen: [0.814, 0.093, 4.00]
  - label: F0 with trade-off
    objective: discover
    discover: {gadm: false, factors: [f0], tradeoff: true}
    published:
      tppnet:
        shs100k/unseen: [0.463, 0.490, 43.65]
        covers80/unseen: [0.778, 0.086, 8.31]
      cqtnet:
        shs100k/unseen: [0.603, 0.597, 34.46]
        covers80/unseen: [0.821, 0.091, 3.97]
  - label: Timbre
    objective: discover
    discover: {gadm: false, factors: [timbre], tradeoff: false}
    published:
      tppnet:
        shs100k/unseen: [0.443, 0.475, 55.75]
        covers80/unseen: [0.772, 0.086, 8.38]
      cqtnet:
        shs100k/unseen: [0.586, 0.585, 38.17]
        covers80/unseen: [0.816, 0.093, 4.59]
  - label: Timbre with trade-off
    objective: discover
    discover: {gadm: false, factors: [timbre], tradeoff: true}
    published:
      tppnet:
        shs100k/unseen: [0.466, 0.495, 52.69]
        covers80/unseen: [0.784, 0.088, 7.14]
      cqtnet:
        shs100k/unseen: [0.606, 0.599, 37.17]
        covers80/unseen: [0.829, 0.094, 4.53]
  - label: Timbre & F0
    objective: discover
    discover: {gadm: false, factors: [f0, timbre], tradeoff: false}
    published:
      tppnet:
        shs100k/unseen: [0.469, 0.496, 43.96]
        covers80/unseen: [0.782, 0.086, 8.73]
      cqtnet:
        shs100k/unseen: [0.590, 0.586, 37.83]
        covers80/unseen: [0.824, 0.089, 5.51]
  - label: Timbre & F0 with trade-off
    objective: discover
    discover: {gadm: false, factors: [f0, timbre], tradeoff: true}
    published:
      tppnet:
        shs100k/unseen: [0.497, 0.522, 48.55]
        covers80/unseen: [0.790, 0.087, 8.34]
      cqtnet:
        shs100k/unseen: [0.619, 0.607, 36.66]
        covers80/unseen: [0.833, 0.088, 7.17]
