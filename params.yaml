# The default: Scout from scratch on synthetic scenes, in about five CPU minutes.
task: flow              # flow, sceneflow or driving
baseLR: 0.006           # The learning rate, which the schedule multiplies
batchSize: 2            # Examples per step, over all devices
iterations: 1100        # Steps to train; 0 scores and exports initFrom as it is
seed: 0                 # Decides the initial weights, the data order and the augmentation
initFrom: null          # Start from these weights: pretrained, or a name in models/
resumeFrom: null        # Continue training this model in models/, with its optimiser and step
printFreq: 100          # Steps between progress lines and points of the loss curve
valFreq: 550            # Steps between validations
visFreq: 550            # Steps between pictures in TensorBoard
snapFreq: 200           # Steps between checkpoints
formatVersion: 2        # The version of this file's format; 1 if the key is absent

data:
  format: synthetic     # synthetic, auto, the name of a dataset format, or module:Name
  path: data/raw        # The folder or file that holds everything the run reads
  prefer: null          # Which public dataset auto takes, if there are several below path
  validationShare: 0.1  # Fraction of the samples to hold out, where there is no official split
  mix: []               # {format, subdir, weight} for each dataset below path; replaces format
  syntheticShare: 0.0   # Fraction of each batch to fill with synthetic samples
  remixShare: 0.0       # Fraction of each batch to fill with scenes cut from your training frames
  synthetic:
    scenes: 6400        # Scenes to train on
    size: [128, 192]    # Height and width of a scene
    maxSpeed: 56.0      # The fastest scenes move about this many pixels
    seed: 0             # Another seed gives other training scenes
    style: plain        # plain; rich, with what makes footage hard; full, for full-size frames; detailed, which adds small and thin things; or fixed and traffic, from a fixed camera
  teacher: null         # The model that labels samples without truth: pretrained, or a name in models/
  labelling:
    pairs: 200          # The most training samples of a source to label, evenly spread; the rest are not used
    leaps: 0.0          # Fraction of the labelled pairs that skip a frame, for faster motion
    maxSide: null       # Shrink frames to this longest side for the teacher
  footage:
    step: 1             # Pair each frame with the one this many frames later
    maxSide: null       # Shrink frames whose longer side exceeds this
    minChange: 0.05     # Drop pairs in which less than this percentage of the pixels changes
    pairing: auto       # How a folder's frames are paired, where their names are ambiguous
    keepGaps: false     # Pair across missing frames
    keepCuts: false     # Keep pairs that span a cut between shots
    mask: null          # What to ignore: [top, left, bottom, right] boxes as fractions of the frame, or the name of an image in data.path that is black there
  things:
    passes: [clean, final] # The passes of FlyingThings3D to use
    backward: false     # Also train on each of its pairs reversed, with into_past

augment:
  crop: [128, 192]      # Height and width of a training example
  smallStart:
    until: 0.0          # Fraction of the run that trains on smaller frames
    scale: 0.5          # Size of those frames, as a fraction of crop and of the synthetic scenes' size
  pad: null             # Crop as if samples were first padded to this size
  flip: [0.5, 0.15]     # Chance of mirroring left-right, and top-bottom
  zoom: [1.0, 1.0]      # Least and greatest magnification
  zoomChance: 1.0       # Chance that a sample is zoomed at all
  stretch: 0.0          # Greatest further zoom of each axis alone, as a logarithm
  fit: false            # Stop zooming out where the crop would leave the sample
  rotate: 0.0           # Greatest rotation, in degrees
  relative: 0.0         # Greatest extra shift, rotation and zoom of the second frame, as a fraction
  brightness: 0.03      # Standard deviation of the added brightness, as a fraction of white
  contrast: 0.2         # Greatest change of contrast, as a logarithm
  gamma: 0.3            # Greatest change of gamma, as a logarithm
  colour: 0.1           # Greatest change of each channel's gain, as a logarithm
  noise: 0.0            # Greatest standard deviation of the pixel noise, as a fraction of white
  quickNoise: false     # Draw different noise of the same strength, four times as fast
  blur: 0.0             # Chance of a Gaussian blur, with a sigma of up to 1.5 pixels
  cutout: 0.0           # Chance of blacking out up to a tenth of the pixels, and again of blocks
  erase: 0.0            # Chance of hiding one or two boxes of the second frame, 50 to 99 pixels a side
  byFormat: []          # {format, zoom, stretch, flip} for each dataset of a mix that has its own

model:
  name: scout
  scout:
    width: 48
    searchWidth: 64
    reviews: 4          # levels that the search checks when predicting
    updates: [1, 2, 2, 3, 3] # the fifth level finds fast pans
    secondSearch: true  # a briefly trained model gains from these two; training does not use them
    refinements: 2

loss:
  name: sequence

optimizer:
  name: soap            # adamw, adam, muon or soap
  weightDecay: 0.01     # Decoupled weight decay; adam has none
  clip: 1.0             # Clip the whole gradient to this norm
  only: []              # Train just these layers of the model, such as [refiner]; by default, all
  average: 0.3          # End with the mean of the weights over this last fraction of the run
  blend: 0.0            # Fraction of the starting weights to mix in at the end, to limit forgetting

schedule:
  name: cosine          # cosine, linear, step or constant
  cosine:
    warmup: 0.05        # Fraction of the run in which the rate rises to baseLR
    floor: 0.3          # The last rate, as a fraction of baseLR
  linear:
    warmup: 0.05        # Fraction of the cycle in which the rate rises from a 25th of baseLR
    overrun: 0          # The rate would reach zero this many steps after the run ends
  step:
    at: []              # The rate changes after each of these steps
    factor: 0.5         # The rate is multiplied by this at each change

runtime:
  devices: auto         # auto, cpu, gpu, gpu:N, gpus, cpus:N or cluster
  precision: auto       # float32, bfloat16, float16, or auto for the fastest that the hardware has
  xla: auto             # Compile the whole step as one program; auto does on a GPU
  workers: auto         # Processes that make examples; auto takes one for each core
  keepSnapshots: 3      # Latest checkpoints to keep, beside the first and the best; or all
  finalStep: auto       # The step to export: last; best at validation; auto, the last unless clearly worse
  validationSamples: 24 # Samples scored at each validation while training

evaluate:
  format: auto          # The test set's format, as in data.format
  path: data/raw        # The test set; if it is empty, the run's own dataset is scored
  split: auto           # auto leaves out what was trained on; or all, or validation
  paper: null           # A paper's figures, to show beside the run's

export:
  formats: [savedmodel, onnx, litert] # Any of savedmodel, onnx, litert, onnx-fixed, onnx-int8, litert-float16, litert-int8
  size: [240, 320]      # Height and width of the fixed-size formats; auto takes the training frames'
  maxLoss: 0.05         # Fraction by which reduced precision may raise the error
