"""Quantising ONNX files, on graphs small enough to read."""

import numpy as np
import onnx
import onnx.parser
import onnxruntime
import pytest
from onnx import numpy_helper

from vection.export.onnx_int8 import MAX_FEATURE, quantise

HEADER = '<ir_version: 8, opset_import: ["" : 18], metadata_props: ["card": "kept"]>'
RESIDUAL = """
net (float[1, 8, h, w] x) => (float[1, 2, h, w] y) {
    a = Conv<pads = [1, 1, 1, 1]>(x, wide, bias)
    b = Relu(a)
    c = Conv<pads = [1, 1, 1, 1]>(b, wide)
    d = Add(b, c)
    e = Relu(d)
    y = Conv<pads = [1, 1, 1, 1]>(e, narrow)
}"""
LOOP = """
net (float[1, 8, h, w] x, int64 rounds) => (float[1, 8, h, w] y) {
    y = Loop(rounds, , x)
    <body = round (int64 i, bool go, float[1, 8, h, w] s) => (bool on, float[1, 8, h, w] t) {
        on = Identity(go)
        a = Conv<pads = [1, 1, 1, 1]>(s, wide, bias)
        b = LeakyRelu(a)
        t = Add(s, b)
    }>
}"""


def quantised(folder, text, batches):
    """Write a graph with random weights and quantise it. Return the two files."""
    model = onnx.parser.parse_model(HEADER + text)
    rng = np.random.default_rng(0)
    shapes = {"wide": (8, 8, 3, 3), "narrow": (2, 8, 3, 3), "odd": (8, 7, 3, 3), "bias": (8,)}
    for name, shape in shapes.items():
        model.graph.initializer.append(numpy_helper.from_array(np.float32(rng.normal(0, 0.2, shape)), name))
    onnx.save(model, folder / "float.onnx")
    quantise(folder / "float.onnx", folder / "int8.onnx", batches)
    onnx.checker.check_model(folder / "int8.onnx")
    return folder / "float.onnx", folder / "int8.onnx"


def relative_error(files, batch):
    exact, rounded = (onnxruntime.InferenceSession(file).run(None, batch)[0] for file in files)
    return np.std(rounded - exact) / np.std(exact)


def noise(seed, size=24, **others):
    values = np.random.default_rng(seed).uniform(-1, 1, (1, 8, size, size))
    return {"x": np.float32(values)} | {name: np.array(value) for name, value in others.items()}


def operators(graph):
    return [node.op_type for node in graph.node]


def test_hidden_layers_become_integers_and_the_head_stays_in_float(tmp_path):
    files = quantised(tmp_path, RESIDUAL, [noise(0, label=1), noise(1)])
    model = onnx.load(files[1])
    assert [name for name in operators(model.graph) if "Conv" in name] == [
        "QLinearConv",
        "QLinearConv",
        "Conv",
    ]
    assert "Relu" not in operators(model.graph)
    assert model.metadata_props[0].value == "kept"
    assert 0 < relative_error(files, noise(2, size=17)) < 0.04


def test_two_products_never_overflow_the_16_bits_of_a_cpu_without_vnni(tmp_path):
    graph = onnx.load(quantised(tmp_path, RESIDUAL, [noise(0)])[1]).graph
    (kernel,) = [numpy_helper.to_array(tensor) for tensor in graph.initializer if tensor.dims == [8, 8, 3, 3]]
    assert 2**14 < 2 * MAX_FEATURE * np.abs(kernel.astype(int)).max() < 2**15


def test_a_loop_is_calibrated_over_all_its_rounds(tmp_path):
    files = quantised(tmp_path, LOOP, [noise(0, rounds=0), noise(1, rounds=3)])
    assert "QLinearConv" in operators(onnx.load(files[1]).graph.node[0].attribute[0].g)
    assert 0 < relative_error(files, noise(2, rounds=3)) < 0.08


@pytest.mark.parametrize("rounds", [0, 2])
def test_a_loop_that_no_batch_enters_stays_in_float(tmp_path, rounds):
    files = quantised(tmp_path, LOOP, [noise(0, rounds=0)])
    assert relative_error(files, noise(1, rounds=rounds)) == 0


def test_an_odd_number_of_input_channels_is_padded_for_the_fast_convolution(tmp_path):
    text = "net (float[1, 7, h, w] x) => (float[1, 8, h, w] y) { y = Conv<pads = [1, 1, 1, 1]>(x, odd) }"
    batch = {"x": noise(0)["x"][:, :7]}
    files = quantised(tmp_path, text, [batch])
    assert [8, 8, 3, 3] in [tensor.dims for tensor in onnx.load(files[1]).graph.initializer]
    assert 0 < relative_error(files, batch) < 0.03


@pytest.mark.parametrize(("sizes", "operator"), [("4, 4", "QLinearConv"), ("2, 6", "Conv")])
def test_a_head_that_gives_several_quantities_stays_in_float(tmp_path, sizes, operator):
    text = f"""net (float[1, 8, h, w] x) => (float[1, a, h, w] y, float[1, b, h, w] z)
    <int64[2] sizes = {{{sizes}}}> {{
        head = Conv<pads = [1, 1, 1, 1]>(x, wide)
        y, z = Split<axis = 1>(head, sizes)
    }}"""
    assert operator in operators(onnx.load(quantised(tmp_path, text, [noise(0)])[1]).graph)
