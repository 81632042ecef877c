title: A projection
kind: projection
encoders: [cqtnet]
rows: [{label: "{encoder}"}]
