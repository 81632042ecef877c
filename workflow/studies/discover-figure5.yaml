title: "DisCover Figure 5: t-SNE of 20 unseen works with 3 versions each"
kind: projection
encoders: [cqtnet, tppnet, pickinet]
rows:
  - label: "{encoder}"
  - label: "{encoder}-Dis"
    objective: discover
