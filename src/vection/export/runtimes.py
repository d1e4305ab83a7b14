"""Loading a SavedModel or a LiteRT file as its user would. ONNX is in `runtime`."""

import os
from pathlib import Path

import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter

from vection.core.tasks import Arrays, Predict
from vection.models.startup import silenced


def open_saved_model(path: Path) -> Predict:
    """Load a SavedModel as a function from a batch of inputs to its outputs."""
    loaded = tf.saved_model.load(str(path))

    def predict(batch: Arrays) -> Arrays:
        return {name: value.numpy() for name, value in loaded.signatures["serving_default"](**batch).items()}

    return predict


def open_litert(path: Path) -> Predict:
    """Load a LiteRT file as a function from a batch of inputs to its outputs."""
    with silenced():
        interpreter = Interpreter(str(path), num_threads=os.cpu_count())
        interpreter.allocate_tensors()
    runner = interpreter.get_signature_runner()
    return lambda batch: runner(**batch)
