# The fourth of the six runs that made PWC-Net's pretrained weights. It sees wider frames, with plain ground and thin things.
extends: pwcnet-medium-2
iterations: 13600
initFrom: pwcnet-medium-2
valFreq: 1700
visFreq: 6800
data:
  synthetic: {scenes: 27200, size: [384, 768], style: detailed, seed: 2}
augment:
  crop: [384, 768]
