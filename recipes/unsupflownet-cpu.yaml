# A narrow FlowNetS that learns from synthetic scenes without their labels, in up to half an hour on two cores.
formatVersion: 2
needs: nothing
task: flow
baseLR: 2.5e-3
batchSize: 4
iterations: 17000
valFreq: 1700
visFreq: 8500
snapFreq: 500
data:
  synthetic: {scenes: 68000, size: [256, 384], maxSpeed: 64, style: rich}
augment:
  crop: [256, 384]
  smallStart: {until: 0.88, scale: 0.5} # only the last steps need large frames, to teach the coarse levels
  flip: [0.5, 0.1]
model:
  name: flownets
  flownets:
    encoder: [24, 48, 64, 96, 128]
    decoder: [64, 48, 32]
    scale: 5
    normalise: true     # local contrast: it learns far sooner
    contrastCell: 4     # in a window of 20 pixels, which keeps the detail that shows large motion
    published: false
loss:
  name: unsupervised
  unsupervised:
    smoothness: {scale: 3.5, robustness: 0.5, weight: 6} # a short run needs more than the published weight
    asymmetric: {scale: 1.8, robustness: 0.9, weight: 3}
    border: 0
    levels: 4           # coarse estimates get a loss too, which reaches larger motion
    published: false
optimizer: {name: soap, clip: 1}
schedule:
  name: linear          # unlike a cosine, it leaves the large frames a useful rate
  linear: {warmup: 0.02}
runtime:
  finalStep: last       # choosing a step by validation would use labels
  validationSamples: 24
