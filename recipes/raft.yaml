# RAFT's first stage as published, on FlyingChairs.
formatVersion: 2
needs: dataset
task: flow
baseLR: 4.0e-4
batchSize: 10
iterations: 100000
valFreq: 5000
visFreq: 5000
snapFreq: 5000
data: {format: auto, prefer: flyingchairs}
augment:
  crop: [368, 496]
  flip: [0.5, 0.1]
  zoom: [0.93, 2]
  zoomChance: 0.8
  stretch: 0.139
  fit: true
  brightness: 0.1
  contrast: 0.4
  gamma: 0.4
  colour: 0.3
  erase: 0.5
model:
  name: raft
  raft:
    small: false
    iterations: 12      # updates of the flow; the authors score with 24 or 32
    trainingIterations: null
    freezeBatchNorm: false
loss:
  name: raft
  raft: {gamma: 0.8, maxFlow: 400}
optimizer: {weightDecay: 1.0e-4, clip: 1}
schedule: {name: linear, linear: {overrun: 100}}
runtime:
  precision: float32    # as published; auto is faster on a recent GPU
