# Every method against a simulated second group: each clip of SSVD, and its copy with a raised voice.
singing:
  datasets:
    simulated: {kind: ssvd, path: ~/data/ssvd, simulate: {semitones: 12, formants: 1.3}}
  train: [simulated]
  training: {width: 0.5, epochs: 2, steps: 125, threads: 1}
  models:
    - {encoder: compact, method: erm}
    - {encoder: compact, method: erm, pitch_shift: 6}
    - {encoder: compact, method: al}
    - {encoder: compact, method: ncal1}
    - {encoder: compact, method: ncal2}
    - {encoder: compact, method: dind}
seeds: [0, 1, 2]
features: {max_lost: 0.25}  # Praat fails on some clips, which are left out with their originals
studies: [ncal-table2, ncal-table3, ncal-figures]
