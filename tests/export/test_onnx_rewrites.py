"""The faster routes that an export of any size takes must give the values of the plain operators."""

import numpy as np
import onnxruntime
import pytest
import tensorflow as tf

from vection.export.onnx_graph import convert
from vection.models.ops.correlation import correlate
from vection.models.ops.resizing import average_pool, resize
from vection.models.ops.tensors import size_of
from vection.models.ops.warping import warp

OPERATORS = {
    "correlate": lambda a, b: tf.concat([correlate(a, b, radius) for radius in (1, 2, 3, 6)], -1),
    "warp": lambda a, b: tf.concat([warp(a[..., :count], 4 * b[..., :2]) for count in (1, 3, 5)], -1),
    "resize": lambda a, b: resize(a + b, 2 * size_of(a)[0] + 1, 3),
}


def converted(operator):
    specs = [tf.TensorSpec([None, None, None, 5], name=name) for name in "ab"]
    model = convert(tf.function(lambda a, b: {"y": operator(a, b)}, specs).get_concrete_function())
    return model, onnxruntime.InferenceSession(model.SerializeToString())


def check(session, operator, height, width):
    a, b = np.random.default_rng(0).normal(size=(2, 2, height, width, 5)).astype(np.float32)
    expected = operator(tf.constant(a), tf.constant(b))
    np.testing.assert_allclose(session.run(None, {"a": a, "b": b})[0], expected, atol=1e-5)


@pytest.mark.parametrize("name", OPERATORS)
def test_an_operator_of_any_size_equals_the_one_of_a_fixed_size(name):
    model, session = converted(OPERATORS[name])
    assert name == "resize" or "GatherElements" in {node.op_type for node in model.graph.node}
    for height, width in [(1, 1), (1, 6), (7, 1), (8, 12), (9, 14)]:
        check(session, OPERATORS[name], height, width)


def test_stacked_maps_are_pooled_one_by_one():
    def operator(a, b):
        return average_pool(tf.stack([a[..., 0], b[..., 1], a[..., 2] * b[..., 2]], -1))

    model, session = converted(operator)
    assert [node.op_type for node in model.graph.node].count("AveragePool") == 3
    check(session, operator, 7, 10)
