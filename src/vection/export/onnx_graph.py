"""From a TensorFlow function to an ONNX graph that loads and runs quickly."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import onnx
import onnxruntime
import tf2onnx
from tf2onnx.graph import Graph
from tf2onnx.optimizer import _get_optimizers
from tf2onnx.optimizer.optimizer_base import GraphOptimizerBase

OPSET = 18
Names = dict[str, str]
_BROADCASTING = ("Add", "Sub", "Mul", "Div", "Pow", "Min", "Max")


class _RankedScalars(GraphOptimizerBase):
    """Gives a constant as many axes as the one-channel map that it meets.

    With a true scalar, ONNX Runtime vectorises along the last axis alone, and is forty times slower.
    """

    def _optimize(self, graph: Graph) -> Graph:
        return self._apply_optimization(graph, self._rank)

    def _rank(self, graph: Graph) -> Graph:
        for node in [node for node in graph.get_nodes() if node.type in _BROADCASTING]:
            shape = graph.get_shape(node.output[0]) or []
            for index, source in enumerate(node.inputs if 1 in shape[1:] else []):
                if source and source.is_const() and not (value := source.get_tensor_value(False)).ndim:
                    ranked = graph.make_const(f"{node.name}:ranked{index}", value.reshape([1] * len(shape)))
                    graph.replace_input(node, node.input[index], ranked.output[0], index)
        return graph


# The converter's own passes take two thirds of its time. ONNX Runtime does their work in a second.
_get_optimizers().clear()
_get_optimizers()["rank_scalars"] = _RankedScalars


def convert(function: Any) -> onnx.ModelProto:
    """`function` is a `tf.function` with an input signature."""
    model, _ = tf2onnx.convert.from_function(function, function.input_signature, opset=OPSET)
    model = _simplified(model)
    ports = {port.name: port.name for port in (*model.graph.input, *model.graph.output)}
    _shrink(model.graph, {}, ports | {"": ""}, (f"_{number:x}" for number in count()))
    return model


def _simplified(model: onnx.ModelProto) -> onnx.ModelProto:
    """With constants folded, repeats merged and transposes cancelled; still of standard operators only."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.enable_mem_reuse = 4, False
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    with TemporaryDirectory() as folder:
        options.optimized_model_filepath = path = str(Path(folder, "model.onnx"))
        onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
        simplified = onnx.load(path)
    # It lists every operator set that it knows, which other tools would then ask for.
    del simplified.opset_import[:]
    simplified.opset_import.extend(model.opset_import)
    return simplified


def _shrink(graph: onnx.GraphProto, outer: Names, fixed: Names, unused: Iterator[str]) -> None:
    """Store a shared layer's weights once, and shorten the inner names, which can be most of the file.

    Args:
        outer: the new names of what a loop's body can see around it.
        fixed: the names to keep.
    """
    names, results = outer | fixed, {port.name for port in graph.output}

    def define(name: str) -> str:
        names[name] = fixed[name] if name in fixed else next(unused)
        return names[name]

    for port in graph.input:
        port.name = define(port.name)
    kept: dict[bytes, onnx.TensorProto] = {}
    for constant in graph.initializer:
        name = constant.name
        constant.name = name if name in results else ""  # A result needs a value of its own.
        first = kept.setdefault(constant.SerializeToString(), constant)
        first.name = names[name] = define(name) if first is constant else first.name
    del graph.initializer[:], graph.value_info[:]
    graph.initializer.extend(kept.values())

    for node in graph.node:
        node.name, node.input[:] = "", [names[name] for name in node.input]
        for attribute in node.attribute:
            if attribute.HasField("g"):
                _shrink(attribute.g, names, {"": ""}, unused)
        node.output[:] = map(define, node.output)
    for port in graph.output:
        port.name = names[port.name]
