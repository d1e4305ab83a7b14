# The second of Kestrel's runs. It starts from kestrel, and sees larger frames with small and thin things.
extends: kestrel
baseLR: 5.0e-4
iterations: 10000
initFrom: kestrel
valFreq: 5000
visFreq: 10000
snapFreq: 250
data:
  synthetic: {scenes: 48000, size: [400, 800], maxSpeed: 200, style: [detailed, detailed, full]}
augment:
  crop: [384, 768]      # smaller than the scenes, so that a scene's three examples differ
  echo: 3               # drawing a scene takes over half as long as training on it
schedule:
  name: linear
  linear: {warmup: 0.02}
