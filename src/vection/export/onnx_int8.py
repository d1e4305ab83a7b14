"""Quantise the convolutions of a float ONNX file to 8-bit integers, with ranges measured on sample inputs.

Features stay as integers from one convolution to the next. Coordinates, cost volumes and the layers that
give coordinates stay in float32. The result holds only standard ONNX operators.

ONNX Runtime's own `quantize_static` is not used, because it cannot calibrate the inside of a loop.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import GraphProto, NodeProto, TensorProto, helper, numpy_helper

from vection.core.tasks import Arrays

MAX_WEIGHT = 64
"""The largest integer weight. x86 CPUs without VNNI add two products in 16 bits, which must not overflow."""
MAX_FEATURE = 255
"""The largest integer feature. Features are unsigned, and have a zero point."""
_MIN_OUTPUT_CHANNELS = 8
"""A convolution with fewer outputs gives coordinates or decisions, and costs little, so it stays in float."""
_CHANNEL_MULTIPLE = 4
"""ONNX Runtime's fast integer convolution needs a multiple of this many input channels."""
_MAX_BIAS = 2**30
"""The largest integer bias, which leaves room in the 32-bit sum for the products."""
_MIN_SCALE = 1e-8
"""The step between integers for a tensor that holds only zeros."""

_REARRANGING = ("Transpose", "Reshape", "Slice", "Split", "DepthToSpace", "SpaceToDepth", "MaxPool")
"""Operators that only move or pick the values of their first input, and so work on its integers."""
_COMBINING = ("Add", "Concat", "LeakyRelu")
"""Operators that ONNX Runtime runs on integers, if their inputs are dequantised and the output quantised."""
_CLAMPING = ("Relu", "Clip")
"""Activations that cost nothing, since quantising to the range of their output clamps just as they do."""

Ranges = dict[str, tuple[float, float]]
"""The lowest and the highest value of each tensor, by its name."""


def quantise(source: Path, target: Path, batches: list[Arrays]) -> None:
    """Write a copy of a float ONNX file whose convolutions compute in 8-bit integers.

    The copy has the same inputs, outputs and model card. It gives the same answers with and without VNNI.

    Args:
        source: the float file.
        target: the file to write.
        batches: typical inputs, each with a batch axis, on which the range of each feature map is measured.
            Entries that the file does not take, such as labels, are ignored. A loop that none of them
            enters stays in float.
    """
    model = onnx.load(source)
    constants = {tensor.name: tensor for graph in _graphs(model.graph) for tensor in graph.initializer}
    plans = [_plan(graph, constants) for graph in _graphs(model.graph)]
    ranges = _measure_ranges(model, set().union(*(plan.measured for plan in plans)), batches)
    names = (f"q{number:x}" for number in count())
    # Rewriting a graph copies its nodes, so the bodies of its loops must be finished first.
    for plan in reversed(plans):
        if plan.measured <= ranges.keys():
            _Rewriter(plan, constants, ranges, names).rewrite()
    remove_unused(model.graph)
    onnx.save(model, target)


def _bodies(node: NodeProto) -> list[GraphProto]:
    """List the graphs that a node holds, such as a loop's body."""
    return [attribute.g for attribute in node.attribute if attribute.HasField("g")]


def _graphs(graph: GraphProto) -> Iterator[GraphProto]:
    """Yield a graph, and then all the graphs that are nested in it."""
    yield graph
    for node in graph.node:
        for body in _bodies(node):
            yield from _graphs(body)


def _feature_inputs(node: NodeProto) -> list[str]:
    """List a node's inputs, without any weights, shapes or limits."""
    return list(node.input if node.op_type in _COMBINING else node.input[:1])


# Choosing what to quantise


@dataclass(frozen=True)
class _Plan:
    """Which nodes of one graph will work on integers.

    Attributes:
        graph: the main graph, or a loop's body.
        integer: the tensors that those nodes give.
        range_of: for each of those that is rounded anew, the tensor whose range it takes. That is itself, or
            the output of the activation that follows it.
        measured: all tensors whose range is needed.
    """

    graph: GraphProto
    integer: set[str]
    range_of: dict[str, str]
    measured: set[str]


def _plan(graph: GraphProto, constants: dict[str, TensorProto]) -> _Plan:
    """Choose the nodes of a graph that will work on integers: convolutions, and what lies between them."""
    readers = defaultdict(list)
    for node in graph.node:
        for name in node.input:
            readers[name].append(node)
    results = {port.name for port in graph.output}
    hidden = _inputs_of_convolutions(graph)
    # A head whose output is cut into uneven parts gives several quantities, which cannot share one scale.
    mixed = _cut_unevenly(graph, constants) - hidden

    plan = _Plan(graph, set(), {}, set())
    for node in graph.node:
        output = node.output[0]
        from_integers = plan.integer.issuperset(_feature_inputs(node))
        is_convolution = _is_wide_convolution(node, constants) and output not in mixed
        if is_convolution or (node.op_type in _COMBINING and from_integers and output in hidden):
            users = readers[output]
            is_clamped = len(users) == 1 and users[0].op_type in _CLAMPING and output not in results
            plan.range_of[output] = users[0].output[0] if is_clamped else output
            plan.integer.update([output, plan.range_of[output]])
            plan.measured.update({plan.range_of[output]}, set(_feature_inputs(node)) - plan.integer)
        elif node.op_type in _REARRANGING and from_integers:
            plan.integer.update(node.output)
    return plan


def _inputs_of_convolutions(graph: GraphProto) -> set[str]:
    """Find the tensors that reach a convolution through operators that can work on integers."""
    found: set[str] = set()
    for node in reversed(graph.node):
        passes_on = node.op_type in (*_REARRANGING, *_COMBINING, *_CLAMPING) and found & set(node.output)
        if passes_on or node.op_type == "Conv":
            found.update(_feature_inputs(node))
    return found


def _cut_unevenly(graph: GraphProto, constants: dict[str, TensorProto]) -> set[str]:
    """Find the tensors that are sliced, or split into parts of different sizes, perhaps after a transpose."""
    found: set[str] = set()
    for node in reversed(graph.node):
        sizes = [constants[name] for name in node.input[1:] if name in constants]
        is_uneven = node.op_type == "Split" and any(np.ptp(numpy_helper.to_array(x)) for x in sizes)
        if is_uneven or node.op_type == "Slice" or (node.op_type == "Transpose" and node.output[0] in found):
            found.add(node.input[0])
    return found


def _is_wide_convolution(node: NodeProto, constants: dict[str, TensorProto]) -> bool:
    """Tell whether a node is a convolution with constant weights, and enough outputs to be quantised."""
    if node.op_type != "Conv" or not all(name in constants for name in node.input[1:]):
        return False
    return constants[node.input[1]].dims[0] >= _MIN_OUTPUT_CHANNELS


# Calibrating


def _measure_ranges(model: onnx.ModelProto, wanted: set[str], batches: list[Arrays]) -> Ranges:
    """Run the float model on the batches, and return the range of each wanted tensor that was computed."""
    if not wanted:
        return {}
    probed = onnx.ModelProto()
    probed.CopyFrom(model)
    names = _add_extremes_output(probed.graph, wanted, (f"probe{number}" for number in count()))
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # Only fatal errors.
    options.enable_mem_reuse = False  # Planning it is slow on a large graph.
    session = onnxruntime.InferenceSession(probed.SerializeToString(), options, ["CPUExecutionProvider"])
    found = []
    for batch in batches:
        inputs = {port.name: batch[port.name] for port in session.get_inputs()}
        found.append(session.run([probed.graph.output[-1].name], inputs)[0])

    ranges: Ranges = {}
    for name, (depth, peak) in zip(names, np.max(found, 0).reshape(-1, 2), strict=True):
        if np.isfinite([depth, peak]).all():
            ranges[name] = (-float(depth), float(peak))
    return ranges


def _add_extremes_output(graph: GraphProto, wanted: set[str], unused: Iterator[str]) -> list[str]:
    """Give a graph one more output: a vector of minus the minimum, and the maximum, of each wanted tensor.

    A loop stacks the vectors of its rounds, so its tensors get their extremes over all rounds.

    Returns:
        The tensors' names, in the vector's order. If there are none, no output is added.
    """

    def add(operator: str, *inputs: str, **attributes: Any) -> str:
        graph.node.append(helper.make_node(operator, inputs, [next(unused)], **attributes))
        return graph.node[-1].output[0]

    first_axis = next(unused)
    graph.initializer.append(numpy_helper.from_array(np.zeros(1, np.int64), first_axis))
    names = []
    parts = []
    own = [port.name for port in graph.input] + [name for node in graph.node for name in node.output]
    for loop in [node for node in graph.node if node.op_type == "Loop"]:
        inner_names = _add_extremes_output(_bodies(loop)[0], wanted, unused)
        if inner_names:
            loop.output.append(next(unused))
            names += inner_names
            parts.append(add("ReduceMax", loop.output[-1], first_axis, keepdims=0))
    for name in filter(wanted.__contains__, own):
        depth = add("Neg", add("ReduceMin", name, keepdims=0))
        peak = add("ReduceMax", name, keepdims=0)
        names.append(name)
        parts += [add("Unsqueeze", depth, first_axis), add("Unsqueeze", peak, first_axis)]
    if names:
        vector = add("Concat", *parts, axis=0)
        graph.output.append(helper.make_tensor_value_info(vector, TensorProto.FLOAT, [2 * len(names)]))
    return names


# Rewriting


@dataclass(frozen=True)
class _Quantised:
    """A tensor of integers, called `name`, that stands for the values `scale` × (integer - `zero_point`)."""

    name: str
    scale: float
    zero_point: int


class _Rewriter:
    """Replaces the planned nodes of one graph by nodes that work on integers.

    Each integer tensor is also dequantised under its old name, so the other nodes need no change. Those
    copies that nothing reads are removed afterwards.
    """

    def __init__(
        self, plan: _Plan, constants: dict[str, TensorProto], ranges: Ranges, unused: Iterator[str]
    ) -> None:
        """Prepare to rewrite one ONNX graph for integers. `unused` gives names for the new tensors."""
        self._plan = plan
        self._constants = constants
        self._ranges = ranges
        self._unused = unused
        self._nodes: list[NodeProto] = []
        self._integers: dict[str, _Quantised] = {}
        self._stored: dict[bytes, str] = {}

    def rewrite(self) -> None:
        """Replace the ONNX nodes that were chosen for quantisation by their integer forms, in place."""
        graph = self._plan.graph
        for node in graph.node:
            if node.output[0] in self._plan.integer:
                for name, result in zip(node.output, self._on_integers(node), strict=True):
                    self._integers[name] = result
                    self._nodes.append(helper.make_node("DequantizeLinear", self._operands(result), [name]))
                continue
            if node.op_type == "Shape" and node.input[0] in self._integers:
                node.input[0] = self._integers[node.input[0]].name
            self._nodes.append(node)
        del graph.node[:]
        graph.node.extend(self._nodes)

    def _on_integers(self, node: NodeProto) -> list[_Quantised]:
        """Write the integer form of a node, and return its outputs."""
        if node.op_type == "Conv":
            return [self._convolve(node)]
        if node.op_type in _COMBINING:
            (combined,) = self._write(node.op_type, list(node.input), like=node)
            return [self._quantise(combined, self._plan.range_of[node.output[0]])]
        source = self._integers[node.input[0]]
        if node.op_type in _CLAMPING:
            return [source]
        outputs = self._write(node.op_type, [source.name, *node.input[1:]], like=node)
        return [replace(source, name=name) for name in outputs]

    def _convolve(self, node: NodeProto) -> _Quantised:
        """Write a convolution on integers, with a scale for each output channel's weights."""
        name = node.input[0]
        source = self._integers.get(name) or self._quantise(name, name)
        kernel, *biases = (numpy_helper.to_array(self._constants[name]) for name in node.input[1:])
        bias = biases[0] if biases else np.zeros(len(kernel), np.float32)
        largest = np.abs(kernel).reshape(len(kernel), -1).max(1)
        scales = np.maximum(largest / MAX_WEIGHT, np.abs(bias) / source.scale / _MAX_BIAS).clip(_MIN_SCALE)
        weights = _round_keeping_sums((kernel.T / scales).T)
        integer_bias = np.round(bias / (source.scale * scales)).astype(np.int32)
        missing = -kernel.shape[1] % _CHANNEL_MULTIPLE
        if missing and all(setting.i == 1 for setting in node.attribute if setting.name == "group"):
            padding = np.zeros((kernel.ndim, 2), np.int64)
            padding[1, 1] = missing
            weights = np.pad(weights, padding)
            padded = next(self._unused)
            self._nodes.append(
                helper.make_node("Pad", [source.name, self._store(padding.T.ravel())], [padded])
            )
            source = replace(source, name=padded)

        # ONNX Runtime keeps the channels last, which is its fast layout, only if it knows the input's rank.
        shape = [None] * kernel.ndim
        self._plan.graph.value_info.append(
            helper.make_tensor_value_info(source.name, TensorProto.UINT8, shape)
        )
        result = self._new_tensor(self._plan.range_of[node.output[0]])
        inputs = [
            *self._operands(source),
            *map(self._store, [weights, scales.astype(np.float32), np.int8(0)]),
            *self._operands(result)[1:],
            self._store(integer_bias),
        ]
        return replace(result, name=self._write("QLinearConv", inputs, like=node)[0])

    def _quantise(self, name: str, range_of: str) -> _Quantised:
        """Round the float tensor `name` to integers that cover the range of the tensor `range_of`."""
        result = self._new_tensor(range_of)
        inputs = [name, *self._operands(result)[1:]]
        self._nodes.append(helper.make_node("QuantizeLinear", inputs, [result.name]))
        return result

    def _new_tensor(self, range_of: str) -> _Quantised:
        """Name a new tensor of integers that cover the range of the tensor `range_of`, and hold 0 exactly."""
        low, high = self._ranges[range_of]
        low = min(low, 0)
        scale = max((max(high, 0) - low) / MAX_FEATURE, _MIN_SCALE)
        return _Quantised(next(self._unused), scale, round(-low / scale))

    def _operands(self, tensor: _Quantised) -> list[str]:
        """Return the names of a tensor's integers, scale and zero point, as quantised operators take them."""
        return [tensor.name, self._store(np.float32(tensor.scale)), self._store(np.uint8(tensor.zero_point))]

    def _store(self, values: np.ndarray | np.generic) -> str:
        """Add a constant to the graph, unless an equal one has been added, and return its name."""
        tensor = numpy_helper.from_array(np.asarray(values))
        content = tensor.SerializeToString()
        if content not in self._stored:
            tensor.name = self._stored[content] = next(self._unused)
            self._plan.graph.initializer.append(tensor)
        return self._stored[content]

    def _write(self, operator: str, inputs: list[str], like: NodeProto) -> list[str]:
        """Add a node with the attributes and as many outputs as the node `like`, and return their names."""
        node = helper.make_node(operator, inputs, [next(self._unused) for _ in like.output])
        node.attribute.extend(like.attribute)
        self._nodes.append(node)
        return list(node.output)


def _round_keeping_sums(kernel: np.ndarray) -> np.ndarray:
    """Round an [outputs, inputs, rows, columns] kernel to int8, keeping each window's sum as near as can be.

    Neighbouring features are alike, so rounding errors that add up to zero nearly cancel (as in SQuant, Guo
    et al. 2022). A 1×1 kernel keeps the sum over its inputs instead.
    """
    window = kernel[0, 0].size
    groups = kernel.reshape(-1, window if window > 1 else kernel.shape[1])
    floors = np.floor(groups)
    fractions = groups - floors
    # In each group, the weights with the largest fractions are rounded up.
    ranks = np.argsort(np.argsort(-fractions, 1), 1)
    rounded = floors + (ranks < np.round(fractions.sum(1, keepdims=True)))
    return rounded.clip(-MAX_WEIGHT, MAX_WEIGHT).reshape(kernel.shape).astype(np.int8)


def remove_unused(graph: GraphProto) -> set[str]:
    """Remove the nodes and constants that no output depends on, and return the names that are still read."""
    needed = {port.name for port in graph.output}
    for index, node in reversed(list(enumerate(graph.node))):
        if needed.isdisjoint(node.output):
            del graph.node[index]
        else:
            needed.update(node.input, *map(remove_unused, _bodies(node)))
    for index, tensor in reversed(list(enumerate(graph.initializer))):
        if tensor.name not in needed:
            del graph.initializer[index]
    return needed
