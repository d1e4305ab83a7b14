# Kestrel from scratch on synthetic scenes, as for the pretrained weights: about eight CPU hours.
formatVersion: 2
needs: nothing
task: flow
baseLR: 1.2e-3
batchSize: 4
iterations: 26000
valFreq: 4000
visFreq: 4000
snapFreq: 500
data:
  synthetic: {scenes: 250000, size: [256, 448], maxSpeed: 150, style: full}
augment:
  crop: [256, 448]
  flip: [0.5, 0.1]
  brightness: 0.02
  contrast: 0.15
  gamma: 0.2
  colour: 0.1
model: {name: kestrel}
loss: {name: sequence}
optimizer: {name: soap, weightDecay: 0.05, clip: 1}
schedule: {cosine: {warmup: 0.01}}
