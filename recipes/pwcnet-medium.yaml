# The second of the six runs that made PWC-Net's pretrained weights. It starts from pwcnet-cpu, on more kinds of scene.
extends: pwcnet-cpu
baseLR: 1.2e-3
batchSize: 2
iterations: 22000
initFrom: pwcnet-cpu
valFreq: 2000
visFreq: 11000
snapFreq: 500
data:
  synthetic: {scenes: 44000, size: [384, 576], maxSpeed: 150, style: full}
augment:
  crop: [384, 576]
  smallStart: {until: 0.88, scale: 0.667} # on frames under 256 x 384 the coarse levels forget large motion
