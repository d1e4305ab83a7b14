"""The check of an export passes rounding, however much the model grows it, and catches planted faults."""

import numpy as np
import pytest

from vection.checkpoints.archive import read_checkpoint
from vection.checkpoints.settings import settings_of
from vection.core import paths
from vection.export.agreement import Reference, nudging
from vection.export.parity import ODD_SIZE, check_batches
from vection.formats.images import read_image
from vection.models.building import build_model, predictor
from vection.models.weights import load_weights
from vection.runtime.onnx_runtime import open_onnx

from tests.support import picture, refused


def runtime(seed):
    """A made-up model whose rounding grows to a pixel in one patch, differently in each runtime."""

    def predict(batch):
        flow = (batch["frame1"][..., :2] / 16 - 4).astype(np.float32)
        noise = np.random.default_rng(seed).normal(size=flow.shape)
        noise[:, 20:] *= 1e-6
        noise[:, :, 30:] *= 1e-6
        return {"flow": flow + noise.astype(np.float32)}

    return predict


def overwritten(flow, place, change):
    flow = flow.copy()
    flow[place] += change
    return flow


FAULTS = {
    "bias": lambda flow: flow + np.float32([0.02, 0]),
    "scale": lambda flow: flow * 1.01,
    "swapped": lambda flow: flow[..., ::-1],
    "negated": lambda flow: flow * np.float32([1, -1]),
    "half a pixel": lambda flow: np.concatenate([flow[:, :, :1], (flow[:, :, 1:] + flow[:, :, :-1]) / 2], 2),
    "border": lambda flow: overwritten(flow, np.s_[:, -1], 0.2),
    "region": lambda flow: overwritten(flow, np.s_[:, 8:12, 60:64], 0.2),
    "huge where unstable": lambda flow: overwritten(flow, np.s_[:, 5:9, 5:9], 1000),
    "NaN": lambda flow: overwritten(flow, np.s_[:, 5, 5:8], np.nan),
    "a row short": lambda flow: flow[:, 1:],
}


def planted(predict, fault):
    return lambda batch: (outputs := predict(batch)) | {"flow": fault(outputs["flow"])}


@pytest.fixture
def reference():
    sample = {"frame1": picture(128, 192), "frame2": picture(128, 192, 2)}
    return Reference("flow", check_batches("flow", [sample], (96, 128)), runtime(0), lambda n: runtime(2 + n))


def test_rounding_passes_even_where_it_grows_and_is_reported(reference):
    agreement = reference.check("a", runtime(1), 3)
    assert agreement.difference > 0.05
    assert agreement.beyond_rounding < 1e-5


def test_an_exact_export_needs_no_probe():
    batches = [{"frame1": picture()[None]}]
    assert Reference("flow", batches, runtime(0), None).check("a", runtime(0), 1).beyond_rounding is None


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_in_the_results_is_caught(reference, fault):
    with refused("a differs from the trained model"):
        reference.check("a", planted(runtime(1), FAULTS[fault]), 3)


def test_a_fault_in_the_inputs_or_only_at_other_sizes_or_batches_is_caught(reference):
    with refused("at the median"):
        reference.check("a", lambda batch: runtime(1)({"frame1": batch["frame1"][..., ::-1]}), 3)
    for fault in (lambda flow: flow + flow.shape[2] % 8, lambda flow: flow[:1].repeat(len(flow), 0)):
        reference.check("a", planted(runtime(1), fault), 2)
        with refused(f"a batch of 2 with {ODD_SIZE[1]}×{ODD_SIZE[0]}"):
            reference.check("a", planted(runtime(1), fault), 3)


def test_a_model_that_is_unstable_everywhere_is_said_to_be(capsys):
    batches = [{"frame1": picture(20, 30)[None]}]
    Reference("flow", batches, runtime(0), lambda n: runtime(2 + n)).check("a", runtime(1), 1)
    assert "would go unseen" in capsys.readouterr().err


def chaotic(seed):
    """Rounding moves every pixel a little, and a few small places, never the same, 100 times as far."""

    def predict(batch):
        rng, flow = np.random.default_rng(seed), (batch["frame1"][..., :2] / 16 - 4).astype(np.float32)
        flow += rng.normal(0, 0.003, flow.shape)
        for row, column in rng.integers(0, flow.shape[1:3], (3, 2)):
            flow[:, row : row + 4, column : column + 4] += rng.normal(0, 0.3, 2)
        return {"flow": flow}

    return predict


def test_chance_never_refuses_an_export_of_a_model_that_rounding_moves_everywhere():
    batches = [{"frame1": picture(128, 192)[None]}]
    for seed in range(0, 200, 10):
        reference = Reference("flow", batches, chaotic(seed), lambda n, seed=seed: chaotic(seed + 2 + n))
        assert reference.check("a", chaotic(seed + 1), 1).difference < 0.01
    for fault in FAULTS.keys() - {"region", "border"}:  # Those two are within what this model does by itself.
        with refused("differs"):
            reference.check("a", planted(chaotic(1), FAULTS[fault]), 1)


def test_controls_have_their_own_tolerance():
    def steering(angle):
        return lambda batch: {"steer": np.float32([angle])}

    reference = Reference("driving", [{"image": picture()[None]}], steering(0.5), lambda n: steering(0.5))
    assert reference.check("a", steering(0.5005), 1).difference == pytest.approx(0.0005, rel=0.01)
    with refused("by 0.002 at the median, where 0.001 is allowed"):
        reference.check("a", steering(0.502), 1)


@pytest.mark.slow
def test_the_pretrained_model_on_a_picket_fence(real):
    stored = read_checkpoint(path := paths.PRETRAINED / "kestrel/checkpoint.npz")
    load_weights(model := build_model(settings_of(stored, path)), stored, path)
    frames = (read_image(real / f"kitti2012/training/image_0/000027_{n}.png") for n in (10, 11))
    batch = {f"frame{n}": frame[None, 120:, 800:] for n, frame in enumerate(frames, 1)}
    trained, onnx = predictor("flow", model), open_onnx(paths.PRETRAINED / "exports/default.onnx").predict
    reference, weights = Reference("flow", [batch], trained, nudging(model, trained)), model.get_weights()

    found = onnx(batch)
    reference.check("model.onnx", lambda _: found, 1)
    # A quarter of this crop is unstable, which excuses a few stray pixels anywhere.
    wider = {"region": lambda flow: overwritten(flow, np.s_[:, 8:40, 60:92], 0.2)}
    for fault in (FAULTS | wider).values():
        with refused("differs from the trained model (in flow|in the shape of flow|by 6 values)"):
            reference.check("model.onnx", planted(lambda _: found, fault), 1)
    assert all(map(np.array_equal, weights, model.get_weights()))
