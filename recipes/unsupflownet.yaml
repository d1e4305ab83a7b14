# FlowNetS without labels, as published, on KITTI's raw footage.
formatVersion: 2
needs: dataset
task: flow
baseLR: 1.0e-5
batchSize: 2
iterations: 500000
valFreq: 5000
visFreq: 5000
snapFreq: 5000
data: {format: auto, prefer: kitti-raw}
augment: {crop: [320, 1152], brightness: 0.2, contrast: 0.3, gamma: 0.38, colour: 0.1}
model:
  name: flownets
  flownets:
    encoder: [64, 128, 256, 512, 512, 1024]
    decoder: [512, 256, 128, 64, 32, 16]
    residual: false
    scale: 20
loss:
  name: unsupervised
  unsupervised:
    photometric: {scale: 360, robustness: 0.53, weight: 1}
    smoothness: {scale: 3.5, robustness: 0.28, weight: 0.64}
    asymmetric: {scale: 1.8, robustness: 0.9, weight: 0.64}
    gradient: {enabled: false, scale: 255, robustness: 0.46, weight: 6.408}
    secondOrder: {enabled: false, scale: 1, robustness: 0.21, weight: 0.53}
    edgeAware: false
    backward: {enabled: false, start: 150000, every: 10000, rise: 0.1, limit: 0.5}
    border: 0.1
optimizer: {name: adam}
schedule:
  name: step
  step: {at: [300000, 400000, 500000]}
runtime: {precision: float32} # as the authors trained
evaluate:
  paper: {name: Yu et al. 2016, format: kitti2012, samples: 194}
export: {size: [320, 1152]}
