# PWC-Net as published, on FlyingChairs.
formatVersion: 2
needs: dataset
task: flow
baseLR: 1.0e-4
batchSize: 8
iterations: 1200000
valFreq: 5000
visFreq: 5000
snapFreq: 5000
data: {format: auto, prefer: flyingchairs}
augment:
  crop: [320, 448]      # height, width, as in the authors' code; their paper says [384, 448]
  zoom: [0.82, 1.82]
  rotate: 23
  relative: 0.03
  brightness: 0.1
  contrast: 0.4
  gamma: 0.4
  colour: 0.3
  noise: 0.06
  quickNoise: true
model:
  name: pwcnet
  pwcnet:
    pyramid: [16, 32, 64, 96, 128, 196]
    estimator: [128, 128, 96, 64, 32]
    context: [128, 128, 128, 96, 64, 32]
    radius: 4
loss:
  name: multiscale
  multiscale: {weights: [0.32, 0.08, 0.02, 0.01, 0.005], l2: 4.0e-4}
optimizer: {name: adam}
schedule:
  name: step
  step: {at: [400000, 600000, 800000, 1000000]}
runtime: {precision: float32} # as the authors trained
evaluate:
  paper: {name: Sun et al. 2018, format: flyingchairs, samples: 640, figures: {epe: 2.00}}
export: {size: [384, 512]}
