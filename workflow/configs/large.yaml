# Whether DisCover undoes a confound of timbre or of register, on all of Lakh at full width, for a GPU. It has not been run.
datasets:  # Lakh and Covers80 are downloaded, unless `path` is given
  lakh: {kind: midi, seconds: 180, recast: independent, exclude: [covers80]}
  timbre-confound: {kind: midi, seconds: 180, recast: confound-timbre, exclude: [covers80]}
  register-confound: {kind: midi, seconds: 180, recast: confound-register, exclude: [covers80]}
  covers80: {kind: covers80}
train: lakh
test: [covers80]
seeds: [0, 1, 2]
training: {crops: [48, 92, 128], epochs: 20, batch_size: 128, learning_rate: 2e-3, schedule: cosine}
studies: [confounds]
