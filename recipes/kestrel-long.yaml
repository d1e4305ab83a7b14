# Continues the pretrained Kestrel for about twelve CPU hours, on larger frames with small and thin things.
extends: kestrel
baseLR: 6.0e-4
iterations: 32000
initFrom: pretrained
visFreq: 16000
snapFreq: 200
data:
  synthetic: {scenes: 128000, size: [384, 768], maxSpeed: 200, style: detailed}
augment:
  crop: [384, 768]
schedule:
  name: linear
  linear: {warmup: 0.02}
