# Every key of the release, away from its default where it can be. It is checked, and never run.
datasets:
  tunes:
    kind: manifest
    path: tunes.csv
    audio: songs
    split: official
    exclude: [songs]
    training: {batch_size: 8}
    jobs: 2
  songs: {kind: folder, path: songs, split: seen}
  airs: {kind: demo, works: 10, versions: 2, seconds: 30, split: unseen}
  lakh: {kind: midi, url: "https://mirror.invalid/midi.tar.gz", works: 10, versions: 2, seconds: 30}
  covers: {kind: covers80, url: "https://mirror.invalid/covers80.tgz"}
  shs: {kind: shs100k, url: "https://mirror.invalid/meta", audio: songs}
  discogs: {kind: discogs-vi, url: "https://mirror.invalid/main.zip", audio: songs}
  arrays: {kind: npy, path: songs}
train: tunes
test: [tunes, "tunes:train", "tunes:val", "tunes:test", "songs:all", airs, lakh, covers]
collection: tunes
seeds: [1, 2]
training:
  epochs: 5
  batch_size: 16
  learning_rate: 1e-3
  weight_decay: 0.01
  schedule: cosine
  width: 0.5
  crops: [180, 200]
  augment: true
  input: audio
  precision: bf16
  device: cpu
  threads: 2
discover: {clusters: 3}
models:
  - 2dfm
  - cqtnet
  - tppnet-dis
  - release_nets:Net
  - {name: pairs, encoder: ringnet, objective: contrastive, training: {schedule: plateau, precision: auto}}
  - {name: untrained, encoder: pickinet, objective: classification, training: {epochs: 0, device: "cuda:1"}}
  - {name: tuned, init: models/ki-cnn.safetensors, training: {device: auto}}
  - {name: no-gadm, encoder: cqtnet-dis, discover: {factors: [timbre], gadm: false, tradeoff: false}}
  - {name: no-kdm, encoder: cqtnet-dis, discover: {factors: [], distance: manhattan}}
  - {name: as-usual, encoder: cqtnet-dis, discover: {knowledge: fixed, distance: euclidean}}
  - name: all-changed
    encoder: ki-cnn
    objective: discover
    discover:
      factors: [f0, timbre]
      tradeoff: true
      clusters: 2
      information_weight: 0.1
      knowledge: learned
      f0_register: false
      gadm: true
      distance: cosine
      mask_ratio: 0.1
      alignment_weight: 0.5
      transition_weight: 0.05
      warm_up: 0.8
features: {cqt: librosa, f0: reference, timbre: reference, max_lost: 0.2}
download: {enabled: false, options: [--sleep-requests, "2"], pause: 5, retry: [gone, restricted, transient, unclear]}
evaluation: {matching: segments, audit: role}
paths: {audio: elsewhere/audio, features: elsewhere/features}
studies:
  - studies/own-scores.yaml
  - {name: studies/own-probes.yaml, encoders: [tppnet]}
  - studies/own-projection.yaml
  - studies/own-statistics.yaml
  - studies/own-gaps.yaml
  - {name: studies/own-mitigation.yaml, encoders: [compact]}
  - studies/own-tradeoff.yaml
  - studies/own-pictures.yaml
singing:
  datasets:
    voices: {kind: manifest, path: voices.csv, groups: groups.json, separate: "cp {input} {output}"}
    changed: {kind: manifest, path: voices.csv, simulate: {semitones: 12, formants: 1.3}}
    plain: {kind: manifest, path: voices.csv, simulate: true}
    synthetic: {kind: demo, clips: 24, limit: {train: 12, val: 2, test: 2}}
    lakh: {kind: midi, path: midi, clips: 6}
    ssvd: {kind: ssvd, path: voices}
    st500: {kind: mir-st500, path: voices}
    n20em: {kind: n20emv2, path: voices}
    ismir: {kind: ismir2014, path: voices}
    m4singer: {kind: m4singer, path: voices}
    vocadito: {kind: vocadito, path: voices}
  train: [voices]
  test: [voices, "voices:val", "changed:all", synthetic]
  compare: [high, low]
  training:
    probe_epochs: 1
    epochs: 2
    steps: 3
    batch_size: 4
    seconds: 1
    learning_rate: 1e-3
    head_rate: 2e-3
    optimiser: adadelta
    schedule: constant
    augment: false
    width: 0.5
    layers: 2
    device: cpu
    threads: 2
  models:
    - compact
    - {encoder: efficientnet, method: erm, pitch_shift: 6}
    - {encoder: facebook/wav2vec2-base-960h, method: al, training: {optimiser: adam, schedule: cosine}}
    - {encoder: compact, method: ncal1, lambda: 2, eta3: 0.01}
    - {name: fair, encoder: compact, method: ncal2, lambda: [0.2, 1], eta3: [0.01, 0.1], tolerance: 1}
    - {method: dind}
