# A driving policy from your own log of a few thousand frames, in a few CPU minutes.
extends: cil-cpu
needs: log
batchSize: 32
valFreq: 250
data:
  format: auto
  validationShare: 0.2  # neighbouring frames are alike, so a verdict needs many
  log:
    sideOffset: 0.2     # also train on any side cameras, correcting steering by this
augment:
  brightness: 0.08
  contrast: 0.3
  gamma: 0.4
  colour: 0.15
  noise: 0.02
  blur: 0.2
  cutout: 0.2
  balance: {bins: []}   # drawing turns more often makes a policy steer on the straights
model:
  cil:
    crop: [0.25, 0]
    size: [32, 64]
    antialias: true
    convolutions: [8, 8, 16, 16, 32, 32, 16]
    dense: 64
    branch: 32
    dropout: [0, 0.1]
loss:
  imitation: {steer: 1, throttle: 0.2, brake: 0.2, huber: 0.1}
optimizer: {weightDecay: 0.1}
evaluate: {routes: 50}
export: {size: auto}
