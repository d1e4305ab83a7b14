# The third of Kestrel's runs. It starts from kestrel-medium, and favours small things only at the fine levels.
extends: kestrel-medium
baseLR: 4.0e-4
iterations: 5600
initFrom: kestrel-medium
valFreq: 2800
visFreq: 5600
data:
  synthetic: {seed: 1}
model:
  kestrel: {minorityWeights: [16, 16, 5, 2]}
schedule:
  linear: {overrun: 0}
