# Every singing method and study on synthetic voices, with no network, in minutes.
singing:
  datasets:
    voices: {kind: demo, clips: 80}
  train: [voices]
  training: {width: 0.5, epochs: 2, steps: 50, threads: 1}
  models:
    - {encoder: compact, method: erm}
    - {encoder: compact, method: erm, pitch_shift: 6}
    - {encoder: compact, method: al}
    - {encoder: compact, method: ncal1}
    - {encoder: compact, method: ncal2, lambda: [0.2, 1]}
    - {encoder: compact, method: dind}
studies: [ncal-table1, ncal-table2, ncal-table3, ncal-figures]
