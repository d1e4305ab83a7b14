# The third of Kestrel's runs. It starts from kestrel-medium, and also sees scenes from a fixed camera.
extends: kestrel-medium
baseLR: 3.5e-4
iterations: 5000
initFrom: kestrel-medium
visFreq: 5000
data:
  synthetic: {seed: 1, style: [detailed, full, detailed, full, fixed]}
model:
  kestrel: {minorityWeights: [16, 16, 10, 3]}
schedule:
  linear: {warmup: 0.01, overrun: 0}
