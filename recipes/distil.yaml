# The pretrained weights, taught by a bigger model on your unlabelled footage at data.path.
extends: finetune
needs: footage
baseLR: 1.0e-4
iterations: 800
printFreq: 100
valFreq: 400
visFreq: 800
snapFreq: 100
data:
  teacher: raft-sintel  # a name in models/: `vection import raft-sintel.pth raft-sintel`
  labelling:
    pairs: 80
    leaps: 0.35         # share of them that skip a frame, for faster motion
  footage: {maxSide: 1280}
