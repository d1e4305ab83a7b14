# The pretrained weights, trained further on your labelled pairs at data.path.
formatVersion: 2
needs: labels
task: flow
baseLR: 2.0e-4
batchSize: 2
iterations: 200
initFrom: pretrained
printFreq: 50
valFreq: 100
visFreq: 200
snapFreq: 50
data:
  format: auto
  validationShare: 0.2  # a verdict needs 4 held-out scenes, or 16 pairs of one
  syntheticShare: 0.3   # synthetic scenes, with their truth, against forgetting
  synthetic: {scenes: 2000, size: [192, 384], maxSpeed: 100, style: full}
augment:
  crop: [192, 384]
  flip: [0.5, 0]
  zoom: [0.4, 1]        # a small zoom shows most of a frame, and so motion out of it
  fit: true
  brightness: 0.03
  contrast: 0.2
  gamma: 0.3
  colour: 0.1
model: {name: kestrel}
loss: {name: sequence}
optimizer: {name: muon, clip: 1, blend: 0.2}
runtime: {validationSamples: 16}
