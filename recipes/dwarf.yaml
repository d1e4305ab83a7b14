# DWARF as published, on FlyingThings3D's subset.
formatVersion: 2
needs: dataset
task: sceneflow
baseLR: 1.0e-4
batchSize: 4
iterations: 1200000
valFreq: 5000
visFreq: 5000
snapFreq: 5000
data: {format: auto, prefer: flyingthings-subset}
augment: {crop: [384, 768], zoom: [1, 1.8], zoomChance: 0.5, relightChance: 1}
model:
  name: dwarf
  dwarf:
    pyramid: [16, 32, 64, 96, 128, 196]
    trunk: [128, 128, 96]
    heads: [64, 32]
    context: [128, 128, 128, 96, 64, 32]
    dense: true         # the paper's three ablations
    correlation3d: true
    refinement: true
loss:
  name: multiscale
  multiscale: {weights: [0.32, 0.08, 0.02, 0.01, 0.005], flow: 0.5, l2: 4.0e-4}
optimizer: {name: adam}
schedule:
  name: step
  step: {at: [400000, 600000, 800000, 1000000]}
runtime: {precision: float32} # as the authors trained
export: {size: [384, 768]}
