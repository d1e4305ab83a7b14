# The run that made Kestrel's pretrained weights. It starts from kestrel, on larger frames with small and thin things.
extends: kestrel
batchSize: 16
iterations: 25000
initFrom: kestrel
valFreq: 2500
visFreq: 12500
data:
  synthetic: {scenes: 250000, size: [384, 768], maxSpeed: 200, style: detailed}
augment:
  crop: [384, 768]
schedule:
  name: linear
  linear: {warmup: 0.02}
