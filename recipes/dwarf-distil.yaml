# DWARF's pretrained weights, taught by Kestrel's proxy labels of your unlabelled stereo footage at data.path.
formatVersion: 2
needs: footage
task: sceneflow
baseLR: 5.0e-4
batchSize: 2
iterations: 900
initFrom: pretrained
valFreq: 300
visFreq: 900
snapFreq: 100
data:
  format: auto
  teacher: pretrained   # Kestrel, with semi-global matching and rigid motions
  labelling: {pairs: 100}
  syntheticShare: 0.3   # synthetic scenes, with their truth, against forgetting
  synthetic: {scenes: 2000, size: [256, 448], maxSpeed: 100, maxDisparity: 128}
augment:
  crop: [256, 448]
  flip: [0, 0]
  zoom: [0.8, 1.2]
  fit: true
  brightness: 0.03
  contrast: 0.2
  gamma: 0.3
  colour: 0.1
model: {name: dwarf}
loss:
  name: multiscale
  multiscale: {weights: [0.16, 0.08, 0.04, 0.02], flow: 2, l2: 0, published: false}
optimizer: {name: soap, clip: 1}
runtime: {validationSamples: 8}
