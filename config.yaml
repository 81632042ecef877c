# What `snakemake --cores all` runs. Relative paths start at this file; a key left out takes its default.
# `csi check` says what a run will cost, and docs/reference/configuration.md lists every key.

datasets:  # only the sets, and the parts of them, in use are built
  demo: {kind: demo, training: {width: 0.125, threads: 2}}  # public-domain tunes, rendered to audio
  other-tunes: {kind: demo, works: 40, exclude: [demo]}  # tunes that no model has heard
  covers80: {kind: covers80}  # downloaded, unless `path` is given
  shs100k: {kind: shs100k, split: official}  # weeks of download; `audio: FOLDER` uses what you already have
  # mine: {kind: folder, path: ~/covers}  # <work>/<track>.<ext>
  # label: {kind: manifest, path: tracks.csv}  # columns: work, and path or url

train: demo
test: [other-tunes]  # a set's test part if it has one, else all of it; NAME:val and NAME:all choose
models: [2dfm, ringnet]  # also ringnet-dis with DisCover, qmax, cqtnet, cqtnet-triplet, or your own: docs/guides/own-method.md
seeds: [0]

# training: {epochs: 100, batch_size: 32, learning_rate: 4e-4, width: 1.0, augment: false, device: auto}
# features: {cqt: fast, f0: fast, timbre: fast, max_lost: 0.05}
# download: {enabled: true, options: []}  # yt-dlp's own flags; false freezes what has arrived
# paths: {audio: /scratch/audio, features: /scratch/features}
# evaluation: {audit: genre, query_seconds: [10, 20]}  # MAP for each value of a manifest's column, and for excerpts
# singing: {datasets: {voices: {kind: demo}}, train: [voices], models: [voice, compact]}  # see docs/reference/singing.md
