# The release tried these videos on a server that is gone. Only `csi check` and `csi status` are given this file.
datasets:
  videos: {kind: manifest, path: videos.csv}
test: [videos]
models: [2dfm]
