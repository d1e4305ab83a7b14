# FlowNetS's pretrained weights, trained further on your unlabelled footage at data.path.
extends: unsupflownet-cpu
needs: footage
baseLR: 5.0e-4
batchSize: 2
iterations: 1500
initFrom: pretrained
valFreq: 500
visFreq: 1500
snapFreq: 250
data:
  format: auto
  syntheticShare: 0.3   # synthetic scenes, also without their labels, against forgetting
  synthetic: {scenes: 2000, size: [256, 448], maxSpeed: 140}
augment:
  crop: [256, 448]
  smallStart: {until: 0}
  zoom: [0.7, 1.2]
  fit: true
runtime: {validationSamples: 8}
