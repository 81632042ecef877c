title: Every key of a study
kind: scores
encoders: [cqtnet]
scenarios: [{data: main, split: unseen}, {data: collection, split: official}]
rows:
  - {label: 2DFM, encoder: 2dfm}
  - label: "{encoder} with a wider mask"
    objective: discover
    training: {epochs: 10}
    discover: {mask_ratio: 0.2}
    published: {cqtnet: {covers80/unseen: [0.8, 0.09, 3.5]}}
