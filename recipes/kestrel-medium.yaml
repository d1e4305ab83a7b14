# The second of Kestrel's runs. It starts from kestrel, and sees larger frames with small and thin things.
extends: kestrel
baseLR: 4.0e-4
iterations: 7000
initFrom: kestrel
valFreq: 3500
visFreq: 7000
snapFreq: 250
data:
  synthetic: {scenes: 48000, size: [336, 672], maxSpeed: 180, style: [detailed, detailed, full]}
augment:
  crop: [320, 640]      # smaller than the scenes, so that a scene's three examples differ
  echo: 3               # drawing a scene takes over half as long as training on it
schedule:
  name: linear
  linear: {warmup: 0.02}
