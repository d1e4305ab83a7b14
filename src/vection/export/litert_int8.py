"""Converting to a LiteRT file whose hidden layers compute in 8-bit integers.

Left to itself, the converter quantises every operator. But 256 levels cannot hold a pixel's coordinates or
the terms of a softmax, and a flow network then gives NaN. So only the layers that compute features
are quantised.
"""

from pathlib import Path

import tensorflow as tf
from ai_edge_litert.schema_py_generated import BuiltinOperator, ModelT, OperatorT, SubGraphT
from ai_edge_litert.tools.flatbuffer_utils import convert_object_to_bytearray

from vection.core.tasks import Arrays
from vection.export.converters import litert_converter
from vection.export.formats import FormatError
from vection.models.building import ConcreteFunction

_MIN_OUTPUT_CHANNELS = 8
"""A layer with fewer outputs gives coordinates or decisions, and costs little, so it stays in float."""
_OPERATORS = {number: name for name, number in vars(BuiltinOperator).items() if name.isupper()}
"""The name of each of LiteRT's built-in operators, by its number."""
_LAYERS = ("CONV_2D", "DEPTHWISE_CONV_2D", "TRANSPOSE_CONV", "FULLY_CONNECTED")
"""The operators that have a kernel, which is their second input."""
_PASSING_ON = (
    *("ADD", "CONCATENATION", "LEAKY_RELU", "RELU", "RELU6", "MAX_POOL_2D"),
    *("TRANSPOSE", "RESHAPE", "PAD", "DEPTH_TO_SPACE", "SPACE_TO_DEPTH"),
)
"""The operators through which one layer's output still counts as the next layer's features."""


def write_litert_int8(path: Path, graph: ConcreteFunction, batches: list[Arrays]) -> tuple[int, int]:
    """Convert `graph` to a LiteRT file with int8 weights and activations, and the same inputs and outputs.

    Args:
        batches: typical inputs at the graph's size, on which the range of each activation is measured.

    Returns:
        How many layers compute in integers, and how many there are.
    """
    options = tf.lite.experimental.QuantizationDebugOptions(
        denylisted_ops=[name for name in _OPERATORS.values() if name not in _LAYERS]
    )
    with litert_converter(graph) as converter:
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        converter.representative_dataset = lambda: iter(batches)
        # The debugger is TensorFlow's public way to leave some operators in float.
        debugger = tf.lite.experimental.QuantizationDebugger(
            converter=converter, debug_dataset=converter.representative_dataset, debug_options=options
        )
        model = ModelT.InitFromPackedBuf(debugger.calibrated_model)
        layers = _choose_layers(model)
        if not any(layers.values()):
            raise FormatError(path.name, "would gain nothing, since the network has no hidden layer")
        options.denylisted_nodes = [name for name, is_chosen in layers.items() if not is_chosen]
        _forget_other_ranges(model, layers)
        debugger.calibrated_model = bytes(convert_object_to_bytearray(model))
        path.write_bytes(debugger.get_nondebug_quantized_model())
    return sum(layers.values()), len(layers)


def _choose_layers(model: ModelT) -> dict[str, bool]:
    """Tell for each layer of a model, by the name of its output, whether it should compute in integers."""
    chosen = {}
    for graph in model.subgraphs:
        features: set[int] = set()
        for operator in reversed(graph.operators or []):
            kind = _OPERATORS[model.operatorCodes[operator.opcodeIndex].builtinCode]
            is_hidden = not features.isdisjoint(operator.outputs)
            if kind in _LAYERS:
                chosen[_name(graph, operator)] = _is_worth_quantising(model, graph, operator, is_hidden)
            if kind in _LAYERS or (kind in _PASSING_ON and is_hidden):
                features.update(operator.inputs)
    return chosen


def _name(graph: SubGraphT, operator: OperatorT) -> str:
    """Return the name by which the converter knows an operator, which is that of its output."""
    return graph.tensors[operator.outputs[0]].name.decode()


def _forget_other_ranges(model: ModelT, layers: dict[str, bool]) -> None:
    """Remove the measured range of every tensor that none of the chosen `layers` takes or gives.

    The converter rounds a tensor that has a range even between two operators that it leaves in float.
    """
    for graph in model.subgraphs:
        chosen = [operator for operator in graph.operators or [] if layers.get(_name(graph, operator))]
        kept = {index for operator in chosen for index in (*operator.inputs, *operator.outputs)}
        for index, tensor in enumerate(graph.tensors):
            if index not in kept:
                tensor.quantization = None


def _is_worth_quantising(model: ModelT, graph: SubGraphT, layer: OperatorT, is_hidden: bool) -> bool:
    """Tell whether a layer should compute in integers.

    A dense layer or a 1×1 convolution should only if it `is_hidden`, that is, leads to another layer.
    Otherwise it is a head, which costs little and whose channels may have very different ranges.
    """
    kernel = graph.tensors[layer.inputs[1]]
    is_constant = model.buffers[kernel.buffer].data is not None
    has_window = max(kernel.shape[1:-1], default=1) > 1
    outputs = graph.tensors[layer.outputs[0]].shape[-1]
    return bool(is_constant and outputs >= _MIN_OUTPUT_CHANNELS and (is_hidden or has_window))
