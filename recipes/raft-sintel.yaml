# RAFT's third stage, on Sintel mixed with FlyingThings3D, KITTI and HD1K.
extends: raft-things
initFrom: raft-things
data:
  prefer: sintel
  validationShare: 0
  mix:                  # each weight is the dataset's number of pairs, times how often the authors repeat it
    - {format: sintel, weight: 208200}      # 100 times
    - {format: flyingthings, weight: 40302} # once
    - {format: kitti2015, weight: 40000}    # 200 times
    - {format: hd1k, weight: 5235}          # 5 times
  things: {passes: [clean]}
augment:
  crop: [368, 768]
  zoom: [0.87, 1.52]
  byFormat:
    - {format: kitti2015, zoom: [0.81, 1.41], stretch: 0, flip: [0.5, 0]}
    - {format: hd1k, zoom: [0.71, 1.15], stretch: 0, flip: [0.5, 0]}
loss: {raft: {gamma: 0.85}}
optimizer: {weightDecay: 1.0e-5}
evaluate:
  split: all            # score the training samples too, as the paper does
  paper: {name: Teed and Deng 2020, format: sintel, samples: 2082, figures: {clean: {epe: 0.76}, final: {epe: 1.22}}}
