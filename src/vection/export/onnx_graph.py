"""Converting a TensorFlow function to an ONNX graph that loads and runs quickly."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import onnx
import onnxruntime
import tensorflow as tf
from tf2onnx.convert import tensor_names_from_structed
from tf2onnx.tfonnx import process_tf_graph

from vection.export.onnx_rewrites import rewrite_slow_operators
from vection.models.building import ConcreteFunction
from vection.models.inlining import inlined_graph

OPSET = 18
Names = dict[str, str]
"""The new name of each tensor, by its old name."""


def convert(function: ConcreteFunction) -> onnx.ModelProto:
    """Convert a traced function to an ONNX model.

    It takes the steps of `tf2onnx.convert.from_function`, but leaves the slow optimisation to ONNX Runtime.
    """
    inputs = [tensor.name for tensor in function.inputs[: len(function.structured_input_signature[0])]]
    outputs = [tensor.name for tensor in function.outputs]
    flat = inlined_graph(function, inputs + outputs)
    with tf.Graph().as_default() as imported:
        tf.import_graph_def(flat, name="")
        graph = process_tf_graph(
            imported,
            continue_on_error=True,  # ONNX Runtime then names the operator that is missing.
            opset=OPSET,
            input_names=inputs,
            output_names=outputs,
            tensors_to_rename=tensor_names_from_structed(function, inputs, outputs),
        )
    # The converter's own passes are left out. ONNX Runtime does their work in a second.
    rewrite_slow_operators(graph)
    model = _simplified(graph.make_model(""))
    ports = {port.name: port.name for port in (*model.graph.input, *model.graph.output)}
    _shrink(model.graph, {}, ports | {"": ""}, (f"_{number:x}" for number in count()))
    return model


def _simplified(model: onnx.ModelProto) -> onnx.ModelProto:
    """Let ONNX Runtime fold constants, merge repeats and cancel transposes, in standard operators."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.enable_mem_reuse = False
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
    names = outer | fixed
    results = {port.name for port in graph.output}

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
        node.name = ""
        node.input[:] = [names[name] for name in node.input]
        for attribute in node.attribute:
            if attribute.HasField("g"):
                _shrink(attribute.g, names, {"": ""}, unused)
        node.output[:] = map(define, node.output)
    for port in graph.output:
        port.name = names[port.name]
