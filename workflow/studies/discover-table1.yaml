title: "DisCover Table 1: the data sets, as listed and as obtained"
kind: statistics
published:  # works, tracks, and versions of a work
  shs100k: [10000, 104641, 10.5]
  covers80: [80, 160, 2.0]
