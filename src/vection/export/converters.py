"""Writing a float32 model in each format, from a graph that holds its weights as constants."""

import gc
import json
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import onnx
import tensorflow as tf

from vection.core.tasks import TASKS
from vection.export.onnx_graph import convert
from vection.models.building import ConcreteFunction
from vection.models.startup import silenced
from vection.runtime.metadata import METADATA_KEY


@contextmanager
def _without_collecting() -> Iterator[None]:
    """Pause the garbage collector, which would keep revisiting the millions of objects of a conversion."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def write_saved_model(path: Path, graph: ConcreteFunction) -> None:
    """Write `graph` as a SavedModel, whose `serving_default` signature runs it."""
    tf.saved_model.save(tf.Module(), str(path), graph)
    # This optional checksum would be wrong in a copy that is given other weights (see models/templates.py).
    (path / "fingerprint.pb").unlink(missing_ok=True)


def write_onnx(path: Path, graph: ConcreteFunction, task: str) -> None:
    """Convert `graph` to an ONNX file, with the names and axes of the task's inputs and outputs."""
    with silenced(), _without_collecting():
        proto = convert(graph)
    signature = TASKS[task]
    ports = signature.inputs | signature.outputs_among(graph.structured_outputs)
    # TensorFlow sorts outputs by name, but programs that count them expect the required ones first.
    proto.graph.output.sort(key=lambda output: output.name not in signature.outputs)
    fixed = graph.inputs[0].shape.is_fully_defined()
    resizable = [] if fixed else [*proto.graph.input, *proto.graph.output]
    for value in resizable:
        for dimension, axis in zip(
            value.type.tensor_type.shape.dim, ("batch", *ports[value.name].shape), strict=True
        ):
            if isinstance(axis, str):
                dimension.dim_param = axis  # In place of the converter's `unk__123`.
    onnx.save(proto, path)


def attach_card(path: Path, card: dict[str, Any]) -> None:
    """Store the model card within an ONNX file, so that the file can travel alone."""
    proto = onnx.load(path)
    onnx.helper.set_model_props(proto, {METADATA_KEY: json.dumps(card)})
    onnx.save(proto, path)


def count_int8_convolutions(path: Path) -> tuple[int, int]:
    """Count the convolutions of an ONNX file that compute in integers, and all of its convolutions."""
    kinds: Counter[str] = Counter()
    graphs = [onnx.load(path).graph]
    while graphs:
        for node in graphs.pop().node:
            kinds[node.op_type] += 1
            graphs += [attribute.g for attribute in node.attribute if attribute.HasField("g")]
    return kinds["QLinearConv"], kinds["QLinearConv"] + kinds["Conv"] + kinds["ConvTranspose"]


@contextmanager
def litert_converter(graph: ConcreteFunction) -> Iterator[tf.lite.TFLiteConverter]:
    """Give a converter of `graph` to LiteRT's built-in operators, and keep it quiet while it is in use."""
    # Converting from a SavedModel is what keeps the names of the inputs and outputs.
    with TemporaryDirectory() as folder, silenced(), warnings.catch_warnings(action="ignore"):
        write_saved_model(Path(folder), graph)
        converter = tf.lite.TFLiteConverter.from_saved_model(folder)
        converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS]
        yield converter


def write_litert(path: Path, graph: ConcreteFunction, weights: str = "float32") -> None:
    """Convert `graph` to a LiteRT file whose `weights` are stored as float32, float16 or int8."""
    with litert_converter(graph) as converter:
        if weights != "float32":
            converter.optimizations = [tf.lite.Optimize.DEFAULT]
            converter.target_spec.supported_types = [tf.float16] if weights == "float16" else []
        path.write_bytes(converter.convert())
