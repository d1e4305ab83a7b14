# The pretrained weights, adapted to your unlabelled footage at data.path, with no outside model.
extends: finetune
needs: footage
baseLR: 5.0e-4
iterations: 300
printFreq: 100
valFreq: 150
visFreq: 300
snapFreq: 100
data:
  syntheticShare: 0.05  # synthetic scenes, with their truth, against forgetting
  remixShare: 0.9       # synthetic scenes that are cut from your frames, with their noise
  synthetic: {size: [192, 256]}
  teacher: pretrained   # labels your pairs, which then hold it to what it found in them
  labelling: {pairs: 30}
  footage: {maxSide: 1280}
augment: {crop: [192, 256], zoom: [1, 1], fit: false}
optimizer:
  only: [fine]          # leaves the matching alone, which has little to gain from ordinary footage and much to lose
  blend: 0.4            # with none, ordinary footage ends a few percent worse than it began
