# Published figures are MAP, P@10 and MR1, as the paper prints them.
# Timbre alone, with the trade-off and no GADM: the first row is one of Table 5's.
title: "DisCover Table 6: the number of timbre clusters"
encoders: [tppnet, cqtnet]
rows:
  - label: 100 clusters
    objective: discover
    discover: {gadm: false, factors: [timbre], tradeoff: true, clusters: 100}
    published:
      tppnet:
        shs100k/unseen: [0.466, 0.495, 52.69]
        covers80/unseen: [0.784, 0.088, 7.14]
      cqtnet:
        shs100k/unseen: [0.606, 0.599, 37.17]
        covers80/unseen: [0.829, 0.094, 4.53]
  - label: 1,000 clusters
    objective: discover
    discover: {gadm: false, factors: [timbre], tradeoff: true, clusters: 1000}
    published:
      tppnet:
        shs100k/unseen: [0.463, 0.492, 43.06]
        covers80/unseen: [0.785, 0.088, 9.83]
      cqtnet:
        shs100k/unseen: [0.601, 0.594, 32.39]
        covers80/unseen: [0.827, 0.092, 2.95]
  - label: 5,000 clusters
    objective: discover
    discover: {gadm: false, factors: [timbre], tradeoff: true, clusters: 5000}
    published:
      tppnet:
        shs100k/unseen: [0.462, 0.492, 44.06]
        covers80/unseen: [0.792, 0.084, 8.68]
      cqtnet:
        shs100k/unseen: [0.593, 0.590, 38.47]
        covers80/unseen: [0.832, 0.096, 3.32]
  - label: 10,000 clusters
    objective: discover
    discover: {gadm: false, factors: [timbre], tradeoff: true, clusters: 10000}
    published:
      tppnet:
        shs100k/unseen: [0.467, 0.496, 44.46]
        covers80/unseen: [0.777, 0.086, 8.14]
      cqtnet:
        shs100k/unseen: [0.609, 0.602, 34.34]
        covers80/unseen: [0.833, 0.092, 4.18]
