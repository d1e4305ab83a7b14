"""Replacing operators that are slow in ONNX Runtime by standard ones that give the same values."""

import numpy as np
from tf2onnx.graph import Graph, Node
from tf2onnx.utils import make_name

_BROADCASTING = ("Add", "Sub", "Mul", "Div", "Pow", "Min", "Max")
_FLOAT = 1
"""ONNX's number for float32."""
_TO_PLANES = [0, 3, 1, 2]
"""The transpose that puts the channels first."""


def rewrite_slow_operators(graph: Graph) -> None:
    """Rewrite a converted graph in place, and the bodies of its loops."""
    for node in list(graph.get_nodes()):
        for body in (node.get_body_graphs() or {}).values():
            rewrite_slow_operators(body)
        if node.type in _BROADCASTING:
            _rank_scalars(graph, node)
        elif node.type == "Gather":
            _gather_elements(graph, node)
        elif node.type == "AveragePool":
            _pool_before_stacking(graph, node)
    graph.delete_unused_nodes(graph.outputs)
    graph.topological_sort(graph.get_nodes())


def _rank_scalars(graph: Graph, node: Node) -> None:
    """Reshape a scalar constant to the rank of the one-channel map that it meets in `node`.

    With a true scalar, ONNX Runtime vectorises along the last axis alone, and is forty times slower.
    """
    shape = graph.get_shape(node.output[0]) or []
    if 1 not in shape[1:]:
        return
    for index, source in enumerate(node.inputs):
        if source and source.is_const() and source.get_tensor_value(as_list=False).ndim == 0:
            value = source.get_tensor_value(as_list=False).reshape([1] * len(shape))
            ranked = graph.make_const(f"{node.name}:ranked{index}", value)
            graph.replace_input(node, node.input[index], ranked.output[0], index)


def _gather_elements(graph: Graph, node: Node) -> None:
    """Replace a gather of single floats, from a vector or along a matrix's rows, by `GatherElements`.

    `Gather` copies blocks of any size, and takes five times as long when each block is one value.
    """
    values, indices = node.input
    shape = graph.get_shape(values)
    index_shape = graph.get_shape(indices)
    if not shape or not index_shape or graph.get_dtype(values) != _FLOAT:
        return
    axis = node.get_attr_value("axis", 0)
    if len(shape) == 1:
        flat = _add(graph, "Reshape", indices, _integers(graph, -1))
        picked = _add(graph, "GatherElements", values, flat)
        _replace(graph, node, _add(graph, "Reshape", picked, _add(graph, "Shape", indices)))
    elif (len(shape), len(index_shape), axis) == (2, 1, 1):
        column = _add(graph, "Concat", _add(graph, "Shape", values, end=1), _integers(graph, 1), axis=0)
        _replace(
            graph, node, _add(graph, "GatherElements", values, _add(graph, "Expand", indices, column), axis=1)
        )


def _pool_before_stacking(graph: Graph, node: Node) -> None:
    """Pool each of several maps and then stack them, where the graph stacks them as channels first.

    Interleaving large maps, and transposing them back for the pooling, takes longer than the pooling itself.
    """
    transpose = node.inputs[0]
    if transpose is None or transpose.type != "Transpose" or transpose.get_attr_value("perm") != _TO_PLANES:
        return
    stack = transpose.inputs[0]
    if stack is None or stack.type != "Concat" or stack.get_attr_value("axis") not in (3, -1):
        return
    if not all(part is not None and part.type == "Unsqueeze" for part in stack.inputs):
        return
    pooled = []
    for part in stack.inputs:
        plane = _add(graph, "Unsqueeze", part.input[0], _integers(graph, 1))
        pooled.append(graph.make_node("AveragePool", [plane], attr=node.attr).output[0])
    _replace(graph, node, _add(graph, "Concat", *pooled, axis=1))


def _add(graph: Graph, operator: str, *inputs: str, **attributes: int) -> str:
    """Add a node to the graph, and return the name of its output."""
    return str(graph.make_node(operator, list(inputs), attr=attributes, infer_shape_dtype=False).output[0])


def _integers(graph: Graph, *values: int) -> str:
    """Add a constant int64 vector to the graph, and return its name."""
    return str(graph.make_const(make_name("integers"), np.array(values, np.int64)).output[0])


def _replace(graph: Graph, node: Node, result: str) -> None:
    """Make `node` pass on the tensor `result`, in place of what it computed."""
    node.type = "Identity"
    node.attr.clear()
    graph.replace_inputs(node, [result])
