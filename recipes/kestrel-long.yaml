# The fourth of Kestrel's runs. It starts from kestrel-medium-2, and also sees roads from a fixed camera.
extends: kestrel-medium-2
baseLR: 4.5e-4
iterations: 15600
initFrom: kestrel-medium-2
valFreq: 5200
visFreq: 15600
data:
  synthetic: {seed: 2, maxSpeed: 200, style: [detailed, full, fixed, full, detailed, full, traffic, detailed, full, rich]}
