import numpy as np
import onnx
import onnxruntime
import tensorflow as tf

from vection.export.onnx_graph import convert


def test_a_graph_is_standard_holds_shared_weights_once_and_has_no_slow_scalars():
    kernel = np.random.default_rng(0).normal(size=(3, 3, 8, 8)).astype(np.float32)

    @tf.function(input_signature=[tf.TensorSpec([None, None, None, 8], name="x")])
    def network(x):
        for _ in range(3):
            x = tf.tanh(tf.nn.conv2d(x, kernel, 1, "SAME"))
        return {"y": tf.reduce_max(x, -1, keepdims=True) * 3}

    model = convert(network.get_concrete_function())
    onnx.checker.check_model(model, full_check=True)
    assert {node.domain for node in model.graph.node} == {""}
    shapes = {constant.name: list(constant.dims) for constant in model.graph.initializer}
    assert list(shapes.values()).count([8, 8, 3, 3]) == 1
    [product] = [node for node in model.graph.node if node.op_type == "Mul"]
    assert [shapes[name] for name in product.input if name in shapes] == [[1, 1, 1, 1]]

    x = np.random.default_rng(1).normal(0, 0.1, (2, 5, 7, 8)).astype(np.float32)
    [y] = onnxruntime.InferenceSession(model.SerializeToString()).run(["y"], {"x": x})
    np.testing.assert_allclose(y, network(x)["y"], atol=1e-3)


def test_loops_keep_their_own_constants():
    @tf.function(input_signature=[tf.TensorSpec([None], name="x")])
    def network(x):
        def grow(y):
            return tf.while_loop(lambda z: tf.reduce_sum(z) < 20, lambda z: [2 * z + 1], [y])[0]

        [y] = tf.while_loop(lambda y: tf.reduce_sum(y) < 100, lambda y: [2 * grow(y) + 1], [2 * x + 1])
        return {"y": y}

    session = onnxruntime.InferenceSession(convert(network.get_concrete_function()).SerializeToString())
    # 1 becomes 3; the inner loop makes that 31, and the outer one 63 and then 127.
    assert session.run(["y"], {"x": np.float32([1])})[0] == 127


def test_a_variable_that_keras_does_not_know_is_frozen():
    gain = tf.Variable(3.0)
    network = tf.function(lambda x: {"y": gain * x}).get_concrete_function(tf.TensorSpec([None], name="x"))
    session = onnxruntime.InferenceSession(convert(network).SerializeToString())
    assert session.run(["y"], {"x": np.float32([2])})[0] == 6
