# Published figures are MAP, P@10 and MR1, as the paper prints them.
# Its scenario 2 is described as `seen` is, but it follows TPPNet, whose test list is the official one.
title: "DisCover Table 2: the models in each scenario"
encoders: [tppnet, cqtnet, pickinet]
scenarios: [{split: unseen}, {split: seen}, {split: official}]
rows:
  - label: "{encoder}"
    encoder: 2dfm
    published:
      2dfm:
        shs100k/official: [0.104, 0.113, 415]
        covers80/official: [0.381, 0.053, 33.60]
  - label: "{encoder}"
    encoder: ki-cnn
    published:
      ki-cnn:
        shs100k/unseen: [0.176, 0.224, 105.79]
        shs100k/official: [0.215, 0.183, 147.3]
        covers80/unseen: [0.485, 0.069, 16.18]
        covers80/official: [0.509, 0.071, 15.45]
  - label: "{encoder}"
    published:
      tppnet:
        shs100k/unseen: [0.419, 0.455, 45.85]
        shs100k/official: [0.471, 0.338, 74.38]
        covers80/unseen: [0.757, 0.084, 5.81]
        covers80/official: [0.786, 0.087, 8.39]
      cqtnet:
        shs100k/unseen: [0.571, 0.573, 31.69]
        shs100k/official: [0.624, 0.340, 61.31]
        covers80/unseen: [0.805, 0.087, 6.58]
        covers80/official: [0.846, 0.089, 5.13]
      pickinet:
        shs100k/unseen: [0.617, 0.602, 38.66]
        shs100k/official: [0.626, 0.408, 84.12]
        covers80/unseen: [0.818, 0.085, 7.11]
        covers80/official: [0.858, 0.091, 4.27]
  - label: "{encoder}-Dis"
    objective: discover
    published:
      tppnet:
        shs100k/unseen: [0.565, 0.567, 41.60]
        shs100k/official: [0.561, 0.384, 74.26]
        covers80/unseen: [0.814, 0.091, 7.81]
        covers80/official: [0.849, 0.091, 4.74]
      cqtnet:
        shs100k/unseen: [0.658, 0.627, 37.98]
        shs100k/official: [0.640, 0.417, 76.41]
        covers80/unseen: [0.856, 0.091, 5.11]
        covers80/official: [0.912, 0.095, 2.43]
      pickinet:
        shs100k/unseen: [0.657, 0.627, 46.80]
        shs100k/official: [0.653, 0.421, 72.30]
        covers80/unseen: [0.830, 0.087, 5.88]
        covers80/official: [0.882, 0.093, 3.26]
