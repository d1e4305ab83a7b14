# The run that made Scout's pretrained weights. First run compact-long, and `vection keep compact-long`.
extends: scout
baseLR: 2.0e-3
batchSize: 4
iterations: 12000
initFrom: compact-long
printFreq: 50
valFreq: 4000
visFreq: 12000
snapFreq: 500
data:
  synthetic: {scenes: 100000, size: [128, 224], style: rich}
augment: {crop: [128, 224]}
model:
  name: scout
  scout: {width: 48, searchWidth: 64}
optimizer: {name: muon, average: 0}
schedule: {cosine: {floor: 0.01}}
runtime: {validationSamples: 64}
