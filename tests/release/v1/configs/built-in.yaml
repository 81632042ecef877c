# Every built-in name of the release. What they stand for may improve, so their runs' names are not compared.
train: demo
test: [demo, covers80]
features: {cqt: nnaudio, f0: fast, timbre: fast}
evaluation: {matching: track}
models: [starter, {name: tuned, init: starter}]
studies:
  - discover-table1
  - discover-table2
  - discover-table3
  - discover-table4
  - discover-table5
  - discover-table6
  - discover-table7
  - discover-figure5
  - controls
  - probes
  - ncal-table1
  - ncal-table2
  - ncal-table3
  - ncal-figures
singing:
  datasets:
    voices: {kind: demo, clips: 12}
  test: [voices]
  models: [voice]
