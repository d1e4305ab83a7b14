"""Training a model: the loop, optimiser, validation and checkpoints that all tasks share."""

import vection.models  # noqa: F401  It starts TensorFlow quietly.
