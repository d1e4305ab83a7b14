"""Loading a SavedModel or a LiteRT file as its user would. ONNX is in `runtime`."""

import os
from pathlib import Path

import cv2
import psutil
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter

from vection.core.tasks import Arrays, Figures, Predict
from vection.export.latency import describe_cpu
from vection.models.startup import silenced


def cores() -> int:
    """Count the physical cores, or as many as a container or `taskset` allows if that is fewer.

    ONNX Runtime and LiteRT get this many threads. With more, their threads would wait for each other's cores.
    """
    allowed = cv2.getNumberOfCPUs()
    return min(allowed, psutil.cpu_count(logical=False) or allowed)


def hardware(name: str) -> Figures:
    """Say what the format `name` runs on here: its `threads`, the `cpu`, and the `gpu` if it uses one."""
    found = {"threads": cores(), "cpu": describe_cpu()}
    if name != "savedmodel":
        return found
    # TensorFlow fixed its threads when it started, from the first of these that is not zero.
    found["threads"] = (
        tf.config.threading.get_intra_op_parallelism_threads()
        or int(os.environ.get("TF_NUM_INTRAOP_THREADS") or 0)
        or cv2.getNumberOfCPUs()
    )
    if gpus := tf.config.get_visible_devices("GPU"):
        found["gpu"] = tf.config.experimental.get_device_details(gpus[0]).get("device_name", "a GPU")
    return found


def open_saved_model(path: Path) -> Predict:
    """Load a SavedModel as a function from a batch of inputs to its outputs."""
    loaded = tf.saved_model.load(str(path))

    def predict(batch: Arrays) -> Arrays:
        return {name: value.numpy() for name, value in loaded.signatures["serving_default"](**batch).items()}

    return predict


def open_litert(path: Path) -> Predict:
    """Load a LiteRT file as a function from a batch of inputs to its outputs."""
    with silenced():
        interpreter = Interpreter(str(path), num_threads=cores())
        interpreter.allocate_tensors()
    runner = interpreter.get_signature_runner()
    return lambda batch: runner(**batch)
