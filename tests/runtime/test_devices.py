import numpy as np
import onnx
import onnxruntime
import pytest

import vection
from vection.core import paths
from vection.runtime import devices, onnx_runtime

from tests.runtime.test_foreign import RED_AND_GREEN, saved
from tests.support import picture, refused

INSTALLED = onnxruntime.get_available_providers()


def test_an_absent_device_is_an_error_that_names_its_package(monkeypatch):
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CPUExecutionProvider"])
    assert vection.load(saved()).device == "cpu"
    with refused("cannot use cuda, only cpu.*onnxruntime-gpu"):
        vection.load(saved(), device="CUDA")


@pytest.mark.skipif("CUDAExecutionProvider" in INSTALLED, reason="CUDA may start here")
@pytest.mark.filterwarnings("ignore:Specified provider")
def test_a_device_that_does_not_start_is_an_error_unless_it_was_not_asked_for(monkeypatch, capsys):
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CUDAExecutionProvider", *INSTALLED])
    with refused("cuda is installed, but did not start"):
        vection.load(saved(), device="cuda")
    assert vection.load(saved()).device == "cpu"
    assert "not using cuda" in capsys.readouterr().err


@pytest.mark.filterwarnings("ignore:Duplicate provider")
def test_a_provider_that_compiles_is_given_each_size_once(monkeypatch):
    monkeypatch.setitem(devices.PROVIDERS, "coreml", devices.PROVIDERS["cpu"]._replace(compiles=True))
    model = vection.load(saved(), device="coreml")
    for size in ((8, 12), (20, 6), (8, 12)):
        np.testing.assert_array_equal(model(picture(*size), picture(*size)), picture(*size)[..., :2])
    assert model.session.start.cache_info().misses == 2
    fixed = model.session.start(None, frozenset({"b": 1, "h": 20, "w": 6}.items()))
    assert (fixed.get_inputs()[0].shape, model.session.start.cache_info().misses) == ([1, 20, 6, 3], 2)


@pytest.fixture
def gpu(monkeypatch):
    """Make `cuda` the CPU, running another file. Returns the order of what was done."""
    done, start = [], onnx_runtime._start

    def running(text):
        def started(path, content, device, *rest):
            done.append(device)
            other = onnx.parser.parse_model(text).SerializeToString()
            return start(path, other if device == "cuda" else content, "cpu", *rest)

        monkeypatch.setattr(onnx_runtime, "_start", started)
        return done

    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CUDAExecutionProvider", *INSTALLED])
    monkeypatch.setattr(onnxruntime, "preload_dlls", lambda: done.append("libraries"))
    return running


def test_a_device_that_agrees_with_the_cpu_is_used_after_its_libraries_are_loaded(gpu):
    done = gpu(RED_AND_GREEN.replace("{1, 0", "{1.00001, 0"))
    assert vection.load(saved()).device == "cuda"
    assert done == ["cpu", "libraries", "cuda"]


def test_an_onnx_runtime_that_cannot_preload_libraries_uses_the_gpu_all_the_same(gpu, monkeypatch):
    gpu(RED_AND_GREEN)
    monkeypatch.delattr(onnxruntime, "preload_dlls")
    assert vection.load(saved(), device="cuda").device == "cuda"


@pytest.mark.parametrize(
    ("weight", "message"), [("1.001", "another flow on cuda"), ("1e38", "NaN or infinity")]
)
def test_a_device_that_differs_from_the_cpu_is_not_used(gpu, capsys, weight, message):
    gpu(RED_AND_GREEN.replace("{1, 0", f"{{{weight}, 0"))
    with refused(message):
        vection.load(saved(), device="cuda")
    assert vection.load(saved()).device == "cpu"
    assert message in capsys.readouterr().err


def test_a_result_that_is_not_finite_is_an_error():
    with refused("NaN or infinity as flow, on cpu"):
        vection.load(saved(RED_AND_GREEN.replace("{1, 0", "{1e38, 0")))(picture(), picture())


def test_every_device_is_asked_for_float32():
    assert dict(devices.providers("tensorrt", None))["CUDAExecutionProvider"] == {"use_tf32": "0"}
    assert devices.providers("coreml", None)[0][1] == {"ModelFormat": "MLProgram"}


def test_the_pretrained_flow_survives_convolutions_in_float16():
    model, rounded = onnx.load(paths.PRETRAINED / "exports/default.onnx"), []
    for index, node in enumerate(model.graph.node):
        for place, source in enumerate(node.input if node.op_type == "Conv" else ()):
            node.input[place] = f"{index}.{place}"
            rounded += [
                onnx.helper.make_node(
                    "Cast", [source], [half := f"{index}.{place}.half"], to=onnx.TensorProto.FLOAT16
                ),
                onnx.helper.make_node("Cast", [half], [node.input[place]], to=onnx.TensorProto.FLOAT),
            ]
        rounded.append(node)
    assert len(rounded) > len(model.graph.node) + 200
    model.graph.CopyFrom(
        onnx.helper.make_graph(
            rounded, "half", model.graph.input, model.graph.output, model.graph.initializer
        )
    )
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.enable_mem_reuse, options.intra_op_num_threads = False, 1
    black, first = np.zeros((96, 128, 3), np.uint8), picture(96, 128)
    batch = {
        "frame1": np.stack([first, black, first]),
        "frame2": np.stack([np.roll(first, -5, 1), ~black, black]),
    }
    [flow] = onnxruntime.InferenceSession(model.SerializeToString(), options).run(["flow"], batch)
    assert np.isfinite(flow).all()
    assert np.median(flow[0], (0, 1)) == pytest.approx([-5, 0], abs=0.15)


def test_threads_are_shared_out_among_pairs_only_while_those_are_small_and_many():
    session = vection.load(saved(), device="cpu", threads=4).session
    assert session.runtime.get_session_options().intra_op_num_threads == 4
    for pairs, pixels, expected in [(99, 10**5, (1, 4)), (3, 10**5, (4, 1)), (99, 10**7, (4, 1))]:
        each, lanes = session.side_by_side(pairs, pixels)
        assert (each.threads, lanes) == expected


@pytest.mark.skipif("OpenVINOExecutionProvider" not in INSTALLED, reason="needs onnxruntime-openvino")
def test_openvino_agrees_with_the_cpu():
    pair = picture(96, 128), picture(96, 128, 5, -2)
    assert np.abs(vection.load(device="openvino")(*pair) - vection.load(device="cpu")(*pair)).mean() < 0.01
