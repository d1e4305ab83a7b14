# The third of the six runs that made PWC-Net's pretrained weights. It starts from pwcnet-medium, and sees only large frames.
extends: pwcnet-medium
baseLR: 6.0e-4
iterations: 12000
initFrom: pwcnet-medium
valFreq: 1500
visFreq: 6000
data:
  synthetic: {scenes: 24000, seed: 1}
augment:
  smallStart: {until: 0}
