"""The one trainer. Importing this package starts TensorFlow, quietly."""

from vection.training.startup import start_tensorflow

start_tensorflow()
