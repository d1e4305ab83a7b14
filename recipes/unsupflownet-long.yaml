# The last of the four runs that made FlowNetS's pretrained weights, all without labels. It sees only large frames.
extends: unsupflownet-medium-2
baseLR: 7.0e-4
iterations: 14000
initFrom: unsupflownet-medium-2
valFreq: 2000
visFreq: 7000
data:
  synthetic: {scenes: 56000, size: [288, 480], maxSpeed: 110, seed: 2}
augment:
  crop: [288, 480]
  smallStart: {until: 0}
