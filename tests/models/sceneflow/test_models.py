"""DWARF and its loss, and scene flow from a flow network's weights."""

from types import SimpleNamespace

import numpy as np
import pytest
import tensorflow as tf

from vection.checkpoints.archive import read_checkpoint
from vection.core import paths
from vection.core.tasks import SCENEFLOW
from vection.models.building import build_model
from vection.models.tasks import LOSSES
from vection.models.weights import load_weights

from tests import references
from tests.support import params, picture


def test_published_size():
    assert build_model(params("dwarf")).count_params() == pytest.approx(19.6e6, rel=0.03)


def test_each_ablation_removes_weights():
    def size(**switches):
        small = {"pyramid": [4, 4], "trunk": [4], "heads": [4], "context": [4], "radius": 1}
        return build_model(params("dwarf", {"model.dwarf": small | switches})).count_params()

    full = size()
    for switch in ("dense", "correlation3d", "refinement"):
        assert size(**{switch: False}) < full, switch


def test_the_pretrained_flow_weights_give_scene_flow():
    model = build_model(params("compact-long", {"task": "sceneflow"}))
    path = paths.PRETRAINED / "compact/checkpoint.npz"
    load_weights(model, read_checkpoint(path), path)
    found = model(
        {
            name: tf.constant(picture(64, 96, x)[None])
            for name, x in zip(SCENEFLOW.inputs, (0, -5, 2, -5), strict=True)
        }
    )
    medians = [np.median(x) for x in (found["disparity1"], found["disparity2"], found["flow"][..., 0])]
    assert medians == pytest.approx([5, 7, 2], abs=0.2)


def test_epipolar_holds_the_stereo_pairs_to_their_rows_and_leaves_the_flow_free():
    changes = {"task": "sceneflow", "model": {"name": "kestrel", "kestrel": {"epipolar": True}}}
    model, path = build_model(params("compact", changes)), paths.PRETRAINED / "kestrel/checkpoint.npz"
    load_weights(model, read_checkpoint(path), path)
    views = [tf.constant(picture(64, 96, *at)[None]) for at in ((0, 0), (-5, 0), (2, 3), (-3, 3))]
    flow, *stereo = model.matches(views).numpy()
    assert np.median(flow, (0, 1)) == pytest.approx([2, 3], abs=0.5)
    assert np.median(stereo[0][..., 0]) == pytest.approx(-5, abs=0.5) and not np.array(stereo)[..., 1].any()


def test_dwarfs_loss_matches_numpy():
    rng = np.random.default_rng(0)
    estimate, truth = rng.normal(size=(4, 4, 4)).astype("f4"), rng.normal(size=(8, 8, 4)).astype("f4")
    truth[rng.random((8, 8)) < 0.7, 2] = np.nan
    batch = {"flow": truth[..., :2], "disparity1": truth[..., 2:3], "disparity2": truth[..., 3:]}
    batch = {name: tf.constant(x[None]) for name, x in batch.items()} | dict.fromkeys(SCENEFLOW.inputs)
    loss = LOSSES["sceneflow"]["multiscale"](
        LOSSES["sceneflow"]["multiscale"].Options(weights=[0.1], l2=0, published=False)
    )
    found = loss(SimpleNamespace(estimates=lambda _, training: [tf.constant(estimate[None])]), batch, 0)
    u, v, first, second = (
        0.1 * np.nansum(np.abs(2 * estimate - references.block_means(truth, 2)), (0, 1)) / 20
    )
    expected = {"flow": (u + v) / 2, "disparity1": first, "disparity2": second}
    assert {name: float(x[0]) for name, x in found.items()} == pytest.approx(expected, rel=1e-4)
