# The third of the four runs that made FlowNetS's pretrained weights, all without labels. It starts from unsupflownet-medium.
extends: unsupflownet-medium
baseLR: 5.0e-4
batchSize: 4
iterations: 11500
initFrom: unsupflownet-medium
valFreq: 2300
visFreq: 5750
data:
  synthetic: {scenes: 46000, seed: 1}
loss:
  unsupervised:
    gradient: {enabled: true, scale: 255, robustness: 0.46, weight: 3} # it holds where the light changes
