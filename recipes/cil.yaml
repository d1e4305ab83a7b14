# Conditional imitation learning as published, on a driving log.
formatVersion: 2
needs: dataset
task: driving
baseLR: 2.0e-4
batchSize: 120
iterations: 300000
valFreq: 5000
visFreq: 5000
snapFreq: 5000
data: {format: auto, prefer: carla}
augment:
  brightness: 0.1
  contrast: 0.4
  gamma: 0.4
  colour: 0.3
  noise: 0.04
  blur: 0.09
  cutout: 0.3
model:
  name: cil
  cil:
    crop: [0.192, 0.15] # shares to cut from the top and the bottom: leaves rows 115 to 510 of 600
    size: [88, 200]
    keepFramed: true    # an image of this size is not cropped, as those of CARLA's dataset
    antialias: true
    convolutions: [32, 32, 64, 64, 128, 128, 256, 256]
    dropout: [0, 0.3]   # after convolutions, and the image's dense layers; the paper has [0.2, 0.5]
    controlDropout: 0.5 # after the speed's layers, the joint one, and each branch's first
    maxSpeed: 25
    agentRules: false   # true adds the authors' rules for CARLA, which keep the car from stalling
loss:
  name: imitation
  imitation: {steer: 0.5, throttle: 0.45, brake: 0.05, speed: 0.05}
optimizer: {name: adam}
schedule:
  name: step
  step: {at: [50000, 100000, 150000, 200000, 250000]}
runtime:
  precision: float32    # as the authors trained
  validationSamples: 1000
export: {size: auto}
