# The default: Scout from scratch on synthetic scenes, in about five CPU minutes.
formatVersion: 2
needs: nothing
task: flow
baseLR: 0.006
batchSize: 2
iterations: 1100
valFreq: 550
visFreq: 550
snapFreq: 200
data:
  synthetic: {scenes: 6400, size: [128, 192], maxSpeed: 56}
augment:
  crop: [128, 192]
  flip: [0.5, 0.15]
  brightness: 0.03
  contrast: 0.2
  gamma: 0.3
  colour: 0.1
model:
  name: scout
  scout:
    width: 48
    searchWidth: 64
    reviews: 4          # levels that the search checks when predicting
    updates: [1, 2, 2, 3, 3]  # the fifth level finds fast pans
    secondSearch: true  # a briefly trained model gains from these two; training does not use them
    refinements: 2
loss: {name: sequence}
# A rate that stays high, and then the mean of the last weights: the result depends far less on the seed.
optimizer: {name: soap, clip: 1, average: 0.3}
schedule: {cosine: {floor: 0.3}}
runtime: {validationSamples: 24}
