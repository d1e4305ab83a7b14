# A narrow PWC-Net on synthetic scenes, in up to half an hour on two cores.
formatVersion: 2
needs: nothing
task: flow
baseLR: 2.5e-3
batchSize: 4
iterations: 5600
valFreq: 700
visFreq: 2800
snapFreq: 250
data:
  synthetic: {scenes: 24000, size: [256, 384], maxSpeed: 120, style: rich}
augment:
  crop: [256, 384]
  smallStart: {until: 0.8, scale: 0.5} # only the last steps need large frames, to teach the coarse levels
  flip: [0.5, 0.15]
  brightness: 0.03
  contrast: 0.2
  gamma: 0.3
  colour: 0.1
model:
  name: pwcnet
  pwcnet:
    pyramid: [12, 24, 32, 48, 64, 64]
    estimator: [48, 32, 24]
    context: [24, 24, 24, 24]
    radius: 3
    normalise: true     # local contrast, and cosines as costs: it learns far sooner
    contrastCell: 8     # in a window of 40 pixels, which keeps the detail that the coarse levels match
    residual: true      # each level corrects the one above it
    scale: 8
    published: false
loss:
  name: multiscale
  multiscale: {weights: [0.32, 0.16, 0.08, 0.04, 0.02], l2: 0, published: false}
optimizer: {name: soap, clip: 1}
schedule:
  name: linear          # unlike a cosine, it leaves the large frames a useful rate
  linear: {warmup: 0.03}
runtime: {validationSamples: 24}
