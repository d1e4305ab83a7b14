# The fifth of the six runs that made PWC-Net's pretrained weights. It mixes two styles of scene, with faster motion.
extends: pwcnet-medium-3
baseLR: 1.0e-3
batchSize: 4
iterations: 8000
initFrom: pwcnet-medium-3
valFreq: 1000
visFreq: 4000
snapFreq: 250
data:
  synthetic: {scenes: 32000, maxSpeed: 200, style: [detailed, rich], seed: 3}
