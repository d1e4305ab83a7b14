# The published driving network at its full width: recorded, trained and driven in the simulator.
extends: cil-cpu
baseLR: 1.0e-3
batchSize: 45
iterations: 1500
valFreq: 250
visFreq: 750
snapFreq: 250
model:
  cil:
    size: [88, 200]
    convolutions: [32, 32, 64, 64, 128, 128, 256, 256]
    padding: valid
    dense: 512
    speed: 128
    branch: 256
optimizer: {name: soap}
