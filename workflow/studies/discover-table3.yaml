# The paper's Karaoke30K is private, so no published figure applies.
title: "DisCover Table 3: the models on your own collection"
encoders: [tppnet, cqtnet, pickinet]
scenarios: [{data: collection, split: unseen}, {data: collection, split: seen}]
rows:
  - label: "{encoder}"
    encoder: ki-cnn
  - label: "{encoder}"
  - label: "{encoder}-Dis"
    objective: discover
