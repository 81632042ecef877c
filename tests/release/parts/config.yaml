# names.json has the folder that 9a281c2 gave each of these models. Neither file, nor the modules, is ever edited.
train: shs100k
models:
  - starter
  - {name: tuned, init: starter}
  - {name: imports, encoder: "own_net:Net", encoder_args: {depth: 2, sizes: [1, 2]}}
  - {name: loss, encoder: cqtnet, objective: "own_loss:Loss", objective_args: {margin: 0.1}}
  - {name: bare-loss, encoder: cqtnet, objective: "own_loss:Loss"}
  - {name: noise, encoder: cqtnet, augmentation: "own_noise:Noise"}
  - name: all-own
    encoder: own_net:Net
    objective: own_loss:Loss
    objective_args: {margin: 0.1}
    discover: {given_work: true}
    augmentation: own_noise:Noise
    augmentation_args: {level: 3}
  - {name: contrastive, encoder: ringnet, objective: contrastive, discover: true}
  - {name: warm, encoder: ringnet, objective: contrastive, contrastive: {temperature: 0.2}, discover: {reading: literal}}
  - {name: clews, encoder: cqtnet-clews-dis, clews: {gamma: 2}}
  - {name: triplet, encoder: cqtnet-triplet}
  - {name: triplet-literal, encoder: cqtnet-triplet-dis, discover: {reading: literal}}
  - {name: given-crops, encoder: tppnet-dis, training: {crops: [200, 300, 400]}}
