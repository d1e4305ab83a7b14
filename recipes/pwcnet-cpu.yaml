# A narrow PWC-Net on synthetic scenes, in up to half an hour on two cores.
formatVersion: 2
needs: nothing
task: flow
baseLR: 2.5e-3
batchSize: 6
iterations: 7000
valFreq: 1000
visFreq: 3500
snapFreq: 250
data:
  synthetic: {scenes: 42000, size: [256, 448], maxSpeed: 140, style: full}
augment:
  crop: [256, 448]
  smallStart: {until: 0.82, scale: 0.5} # only the last steps need large frames, to teach the coarse levels
  flip: [0.5, 0.1]
  brightness: 0.02
  contrast: 0.15
  gamma: 0.2
  colour: 0.1
model:
  name: pwcnet
  pwcnet:
    pyramid: [16, 32, 48, 64, 64] # a sixth level would be nearly all border in frames of this size
    estimator: [48, 32, 32]
    context: [32, 32, 32, 32]
    normalise: true     # local contrast, and cosines as costs: it learns far sooner
    residual: true      # each level corrects the one above it
    scale: 8
    published: false
loss:
  name: multiscale
  multiscale: {weights: [0.16, 0.08, 0.04, 0.02], l2: 0, published: false}
optimizer: {name: soap, clip: 1}
schedule:
  name: linear          # unlike a cosine, it leaves the large frames a useful rate
  linear: {warmup: 0.03}
runtime: {validationSamples: 24}
