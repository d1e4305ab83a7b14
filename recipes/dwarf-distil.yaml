# DWARF's pretrained weights, taught by proxy labels of your unlabelled stereo footage at data.path.
extends: dwarf-cpu
needs: footage
baseLR: 5.0e-4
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
  synthetic: {scenes: 2000, size: [256, 448]}
augment:
  crop: [256, 448]
  smallStart: {until: 0}
  flip: [0, 0]
  zoom: [0.8, 1.2]
  fit: true
runtime: {validationSamples: 8}
