# The run that made FlowNetS's pretrained weights, without labels. It continues unsupflownet-cpu.
extends: unsupflownet-cpu
baseLR: 2.0e-3
iterations: 44000
resumeFrom: unsupflownet-cpu
valFreq: 4000
visFreq: 22000
data:
  synthetic: {scenes: 108000, maxSpeed: 140} # large motion is learnt only after small motion
