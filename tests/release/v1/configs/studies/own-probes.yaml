title: Probes
kind: probes
encoders: [cqtnet]
scenarios: [{split: seen}]
rows: [{label: "{encoder}"}]
