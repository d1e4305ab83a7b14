# The last of the six runs that made PWC-Net's pretrained weights. It makes three examples of each scene, which saves time.
extends: pwcnet-medium-4
iterations: 10400
initFrom: pwcnet-medium-4
valFreq: 1300
visFreq: 5200
data:
  synthetic: {scenes: 14000, size: [416, 832], seed: 4} # larger than the crop, so that a scene's examples differ
augment:
  echo: 3
