# A narrow DWARF, for scene flow, on synthetic scenes, in up to half an hour on two cores.
formatVersion: 2
needs: nothing
task: sceneflow
baseLR: 2.5e-3
batchSize: 2
iterations: 4500
valFreq: 750
visFreq: 2250
snapFreq: 250
data:
  synthetic: {scenes: 9000, size: [256, 384], maxSpeed: 100, maxDisparity: 128}
augment:
  crop: [256, 384]
  smallStart: {until: 0.75, scale: 0.5} # only the last steps need large frames, to teach the coarse levels
  flip: [0, 0.15]       # only top-bottom keeps a pair rectified
  brightness: 0.03
  contrast: 0.2
  gamma: 0.3
  colour: 0.1
model:
  name: dwarf
  dwarf:
    pyramid: [12, 24, 32, 48, 64]
    trunk: [64, 48]
    heads: [24]
    context: [16, 16, 16]
    radius: 3
    normalise: true     # local contrast, and cosines as costs: it learns far sooner
    contrastCell: 8     # in a window of 40 pixels, which keeps the detail that the coarse levels match
    residual: true      # each level corrects the one above it
    scale: 8
    dense: false        # the paper's three ablations
    correlation3d: true
    refinement: true
    published: false
loss:
  name: multiscale
  multiscale:
    weights: [0.16, 0.08, 0.04, 0.02]
    flow: 2             # flow is the slowest of the three to learn
    l2: 0
    published: false
optimizer: {name: soap, clip: 1}
schedule:
  name: linear          # unlike a cosine, it leaves the large frames a useful rate
  linear: {warmup: 0.03}
runtime: {validationSamples: 24}
