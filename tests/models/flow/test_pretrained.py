"""What the pretrained weights must get right."""

import cv2
import numpy as np
import onnx
import pytest
import skimage.data
import tensorflow as tf

import vection
from benchmarks.hard_cases import CAR, DASH, DASH_FLOW, ROAD
from vection.checkpoints.archive import named_checkpoint, read_checkpoint
from vection.checkpoints.settings import settings_of
from vection.core import paths
from vection.export.onnx_int8 import MAX_WEIGHT
from vection.formats.images import read_image
from vection.metrics.flow import pictures
from vection.models.building import build_model, settled
from vection.models.weights import load_weights
from vection.runtime.onnx_runtime import PRETRAINED_FLOAT, PRETRAINED_FOR_CPU, open_onnx

from tests.support import params, picture


@pytest.fixture(scope="module")
def pretrained():
    return vection.load()


def test_pretrained_means_the_weights_of_the_network():
    for network, name in {"own:Subclass": "compact", "ranger": "scout", "kestrel": "kestrel"}.items():
        checkpoint = read_checkpoint(named_checkpoint("initFrom", "pretrained", network))
        assert checkpoint.params["model"]["name"] == name


@pytest.mark.parametrize("system", ["compact", "scout", "pwcnet", "unsupflownet", "dwarf"])
def test_the_long_recipe_is_the_run_that_made_the_pretrained_weights(system):
    recipe = settled(params(f"{system}-long"))
    path = named_checkpoint("initFrom", "pretrained", recipe.model.name)
    checkpoint = read_checkpoint(path)
    trained = settled(settings_of(checkpoint, path), checkpoint)
    assert checkpoint.step == recipe.iterations
    for key in ("model", "loss", "optimizer", "schedule", "base_lr", "batch_size", "augment"):
        assert getattr(recipe, key) == getattr(trained, key), key
    assert recipe.data.synthetic == trained.data.synthetic


def test_the_shipped_onnx_file_gives_the_answers_of_the_shipped_checkpoint():
    """This fails if either file is replaced without the other, or if Kestrel's code no longer fits them."""
    path = named_checkpoint("initFrom", "pretrained", "kestrel")
    checkpoint = read_checkpoint(path)
    model = build_model(settings_of(checkpoint, path))
    load_weights(model, checkpoint, path)
    # Two pans, each with a patch that moves on its own, at a size that needs padding.
    first = np.stack([picture(70, 90, seed=seed) for seed in (0, 1)])
    second = np.stack([picture(70, 90, 3, -2, seed=0), picture(70, 90, -9, 5, seed=1)])
    first[:, 20:40, 30:50] = second[:, 26:46, 25:45] = picture(20, 20, seed=2)

    expected = model({"frame1": tf.constant(first), "frame2": tf.constant(second)})
    found = open_onnx(paths.PRETRAINED / "exports/default.onnx").predict({"frame1": first, "frame2": second})
    assert found.keys() == expected.keys() == {"flow", "confidence"}
    for name, values in expected.items():
        np.testing.assert_allclose(found[name], values, atol=1e-3, err_msg=name)


def test_the_cpu_runs_8_bit_convolutions_that_keep_the_float_networks_answers(pretrained):
    """This fails if either ONNX file is replaced without the other."""
    exact = vection.load(PRETRAINED_FLOAT)
    assert pretrained.path == PRETRAINED_FOR_CPU
    assert pretrained.card == exact.card
    left, right, _ = (view[::2, ::2].copy() for view in skimage.data.stereo_motorcycle())
    flow, confidence = pretrained.estimate(left, right)
    exact_flow, exact_confidence = exact.estimate(left, right)
    assert 0 < np.median(np.abs(flow - exact_flow)) < 0.02
    assert np.abs(confidence - exact_confidence).mean() < 0.02


def test_the_file_for_cpus_is_not_tied_to_the_one_that_made_it():
    graph = onnx.load(PRETRAINED_FOR_CPU).graph
    special = {(node.domain, node.op_type) for node in graph.node if node.domain}
    assert special == {("com.microsoft", name) for name in ("QLinearConv", "QLinearAdd", "FusedMatMul")}
    kernels = [
        onnx.numpy_helper.to_array(x) for x in graph.initializer if x.data_type == onnx.TensorProto.INT8
    ]
    assert max(np.abs(kernel.astype(int)).max() for kernel in kernels) == MAX_WEIGHT


def test_the_pretrained_graph_has_no_control_flow_and_gives_flow_first():
    graph = onnx.load(paths.PRETRAINED / "exports/default.onnx").graph
    assert not {node.op_type for node in graph.node} & {"Loop", "If", "Scan"}
    assert [output.name for output in graph.output] == ["flow", "confidence"]


@pytest.mark.parametrize("frame", [np.full((96, 128, 3), 128, np.uint8), picture(96, 128)])
def test_identical_frames_do_not_move(pretrained, frame):
    assert np.abs(pretrained(frame, frame)).max() < 0.1


def test_a_small_fast_object_is_found_and_what_it_covers_is_doubted(pretrained):
    first = skimage.data.stereo_motorcycle()[0][:360, :640].copy()
    second, thing = first.copy(), skimage.data.colorwheel()[150:182, 150:214] // 2 + picture(32, 64) // 2
    first[100:132, 300:364], second[140:172, 310:374] = thing, thing
    flow, confidence = pretrained.estimate(first, second)
    np.testing.assert_allclose(np.median(flow[100:132, 300:364], (0, 1)), (10, 40), atol=1)
    assert confidence[145:167, 315:369].mean() < 0.7 < 0.9 < confidence[200:].mean()
    assert "confidence" in pictures.draw(
        {"frame1": first, "frame2": second}, {"flow": flow, "confidence": confidence}
    )


@pytest.mark.parametrize("fast", [False, True])
def test_the_crossing_car_is_found(real, fast):
    flow = vection.load(fast=fast)(
        *(read_image(real / f"kitti_footage/000043_0{number}.jpg") for number in (4, 5))
    )
    assert np.median(flow[CAR][..., 0]) == pytest.approx(-26, abs=3)


def test_a_smooth_road_moves_with_its_markings(pretrained, real):
    flow = pretrained(*vection.frames(real / "video/solidWhiteRight.mp4", 10, 12))
    np.testing.assert_allclose(flow[DASH], DASH_FLOW, atol=3)
    assert np.median(flow[ROAD][..., 1]) > 18  # The blank road is nearer, and so faster.


@pytest.mark.parametrize("width", [768, 1920])
def test_a_pan_by_three_tenths_of_the_frame_is_found(pretrained, width):
    photograph, step = skimage.data.stereo_motorcycle()[0][100:400], round(0.3 * width)
    photograph = cv2.resize(photograph, (width + step, width // 2), interpolation=cv2.INTER_CUBIC)
    flow = pretrained(photograph[:, :width], photograph[:, step:])
    assert np.linalg.norm(flow[:, step:] - (-step, 0), axis=-1).mean() < 2
