"""From a TensorFlow function to an ONNX graph that loads and runs quickly."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import onnx
import onnxruntime
import tensorflow as tf
from tensorflow.core.protobuf.device_properties_pb2 import NamedDevice
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2
from tensorflow.python.grappler.cluster import Cluster
from tensorflow.python.grappler.tf_optimizer import OptimizeGraph
from tf2onnx.convert import tensor_names_from_structed
from tf2onnx.graph import Graph
from tf2onnx.optimizer import optimize_graph
from tf2onnx.optimizer.optimizer_base import GraphOptimizerBase
from tf2onnx.tfonnx import process_tf_graph

from vection.models.building import ConcreteFunction

OPSET = 18
Names = dict[str, str]
_BROADCASTING = ("Add", "Sub", "Mul", "Div", "Pow", "Min", "Max")
_MERGE = "common_subgraph_elimination"
_GRAPPLER_PASSES = ("function", "dependency", _MERGE, "constfold", _MERGE, "dependency")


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


def convert(function: ConcreteFunction) -> onnx.ModelProto:
    """The steps of `tf2onnx.convert.from_function`, in a fraction of its time."""
    inputs = [tensor.name for tensor in function.inputs[: len(function.structured_input_signature[0])]]
    outputs = [tensor.name for tensor in function.outputs]
    flat = _flattened(function, inputs + outputs)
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
    graph = optimize_graph(graph, catch_errors=False, optimizers={"rank_scalars": _RankedScalars})
    model = _simplified(graph.make_model(""))
    ports = {port.name: port.name for port in (*model.graph.input, *model.graph.output)}
    _shrink(model.graph, {}, ports | {"": ""}, (f"_{number:x}" for number in count()))
    return model


def _flattened(function: ConcreteFunction, ports: list[str]) -> tf.compat.v1.GraphDef:
    """With its calls inlined, and what they repeat merged, since every later step takes time by the node."""
    if function.captured_inputs:
        function = convert_variables_to_constants_v2(
            function, lower_control_flow=False, aggressive_inlining=True
        )
    config = tf.compat.v1.ConfigProto()
    config.experimental.executor_type = "SINGLE_THREADED_EXECUTOR"  # For it, loops are left whole.
    options = config.graph_options.rewrite_options
    options.optimizers[:] = _GRAPPLER_PASSES
    options.meta_optimizer_iterations, options.min_graph_nodes = options.ONE, -1
    whole = tf.compat.v1.MetaGraphDef(graph_def=function.graph.as_graph_def())
    whole.collection_def["train_op"].node_list.value.extend(ports)  # Grappler keeps what is listed there.
    # Without a cluster, Grappler opens a session on every GPU, which fails once `runtime.devices` has hidden
    # some. A virtual cluster with one CPU touches no device.
    cpu = NamedDevice(name="/job:localhost/replica:0/task:0/device:CPU:0", properties={"type": "CPU"})
    return OptimizeGraph(config, whole, cluster=Cluster(devices=[cpu]))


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
