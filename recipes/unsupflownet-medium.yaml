# The second of the four runs that made FlowNetS's pretrained weights. It starts from unsupflownet-cpu, on faster motion and more kinds of scene.
extends: unsupflownet-cpu
baseLR: 1.5e-3
batchSize: 2
iterations: 40000
initFrom: unsupflownet-cpu
valFreq: 4000
visFreq: 20000
data:
  synthetic: {scenes: 80000, maxSpeed: 100, style: full} # large motion is learnt only after small motion
augment:
  smallStart: {until: 0.6, scale: 0.75}
