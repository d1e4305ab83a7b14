# The run that made PWC-Net's pretrained weights. It continues pwcnet-cpu, on larger frames.
extends: pwcnet-cpu
baseLR: 1.7e-3
batchSize: 2
iterations: 30000
resumeFrom: pwcnet-cpu
valFreq: 2500
visFreq: 15000
snapFreq: 500
data:
  synthetic: {scenes: 60000, size: [384, 512], maxSpeed: 170}
augment:
  crop: [384, 512]
  smallStart: {until: 0.83}
