title: "Probes: what a linear model recovers from the embeddings of unseen works"
kind: probes
encoders: [tppnet, cqtnet]
rows:
  - label: Untrained
    training: {epochs: 0}
  - label: "{encoder}"
  - label: w/o KDM
    objective: discover
    discover: {factors: []}
  - label: w/o GADM
    objective: discover
    discover: {gadm: false}
  - label: "{encoder}-Dis"
    objective: discover
