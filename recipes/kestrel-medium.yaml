# The second of Kestrel's runs. It starts from kestrel, and sees larger frames with small and thin things.
extends: kestrel
baseLR: 4.0e-4
iterations: 2500
initFrom: kestrel
valFreq: 2500
visFreq: 2500
snapFreq: 250
data:
  synthetic: {scenes: 48000, size: [336, 672], maxSpeed: 180, style: [detailed, detailed, full]}
augment:
  crop: [320, 640]      # smaller than the scenes, so that a scene's three examples differ
  echo: 3               # drawing a scene takes over half as long as training on it
model:
  kestrel: {minorityWeights: [16, 16, 5, 2]}
schedule:
  name: linear
  linear: {warmup: 0.02, overrun: 4500} # the rate stays high, since another run follows
