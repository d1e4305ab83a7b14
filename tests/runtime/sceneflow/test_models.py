import numpy as np
import pytest

import vection
from benchmarks.boxes import pose
from vection.geometry.rig.calibration import Calibration
from vection.geometry.rig.points import lifting
from vection.runtime.sceneflow import models, semiglobal, stereo
from vection.runtime.sceneflow.rigid import fit_motion

from tests.runtime.sceneflow.rigs import Blind, Dis, load, room, wall
from tests.support import picture, refused


def pole():
    """A wall at disparity 4, behind a pole at 14 in columns 60 to 69. The pole hides columns 50 to 59."""
    left, right = picture(64, 128), picture(64, 128, right=-4)
    left[:, 60:70] = right[:, 46:56] = picture(64, 10, seed=1)
    return left, right


def test_aggregation_equals_the_recurrence_written_out():
    rng = np.random.default_rng(0)
    costs, guide = (
        rng.integers(60, size=(5, 6, 7), dtype=np.uint8),
        rng.integers(64, size=(5, 7), dtype=np.uint8),
    )
    apart, expected = np.abs(np.subtract.outer(range(6), range(6))), np.zeros((5, 7, 6))
    for turn in range(4):
        cost, grey, total = (np.rot90(x, turn) for x in (costs.swapaxes(1, 2), guide.astype(int), expected))
        for row in range(len(cost)):
            path = np.zeros(6)
            for column in range(cost.shape[1]):
                jump = int(90 / (1 + abs(grey[row, column] - grey[row, column - 1]) / semiglobal.EDGE_GREY))
                path = cost[row, column] + (path + np.select([apart == 0, apart == 1], [0, 8], jump)).min(1)
                path -= path.min()
                total[row, column] += path
    assert (semiglobal.aggregate(costs, guide, 8, 90).swapaxes(1, 2) == expected.clip(0, 255)).all()


def test_matching_finds_a_pole_that_the_network_missed_and_marks_what_it_hides():
    disparity, valid = load("stereo", Blind()).estimate(*pole())
    assert (np.abs(disparity[:, 62:68] - 14) < 0.5).mean() > 0.9
    assert (disparity[:, 80:] == 4.25).all()  # Where they agree, the network's fraction of a pixel stays.
    assert np.median(disparity[:, 52:57]) == pytest.approx(4, abs=0.5)
    assert valid[:, 80:-1].all() and not valid[:, :3].any() and valid[:, 52:57].mean() < 0.3


@pytest.mark.parametrize(("scale", "cells"), [(0.5, 2**27), (1, 2**16)])
def test_disparity_is_in_the_views_pixels_when_matched_smaller(scale, cells, monkeypatch):
    monkeypatch.setattr(stereo, "MAX_CELLS", cells)
    found = load("stereo", Dis(scale))(picture(96, 128), picture(96, 128, right=-8))
    assert (found.shape, found.dtype) == ((96, 128), np.float32)
    assert found[:, 16:] == pytest.approx(8, abs=1)


@pytest.mark.parametrize("size", [(1, 1), (1, 4), (4, 1), (3, 50), (40, 40)])
def test_blank_and_tiny_views_give_nothing_valid(size):
    view = np.full(size, 90, np.uint8)
    scene = load("sceneflow").reconstruct(view, view, view, view, Calibration(100, 0.1))
    assert scene.camera is None and not scene.valid.any() and not scene.moving.any()
    assert scene.flow.shape == (*size, 2) and np.isfinite(scene.disparity2).all()


def test_views_of_two_sizes_and_a_senseless_calibration():
    with refused("right is 20×20 but left is 64×48"):
        load("stereo")(picture(), picture(20, 20))
    with refused("must be positive"):
        vection.Calibration(700, -0.5)


def test_a_rigid_motion_among_outliers():
    rng, rig = np.random.default_rng(0), Calibration(500, 0.5, (300, 200))
    points, truth = rng.uniform((-5, -3, 8), (5, 3, 40), (600, 3)), pose([0.2, -0.1, -1], [0.01, 0.08, -0.02])
    start, end = (
        np.column_stack([500 * x[:, :2] / x[:, 2:] + (300, 200), 250 / x[:, 2]])
        for x in (points, points @ truth[:3, :3].T + truth[:3, 3])
    )
    end[:240] += rng.uniform(10, 40, (240, 3))
    assert fit_motion(start, end, lifting(rig, 400, 600), 0.5) == pytest.approx(truth, abs=1e-4)
    assert fit_motion(start, rng.permutation(end), lifting(rig, 400, 600), 0.5) is None


@pytest.mark.parametrize("seed", [3, 4])
def test_the_cameras_motion_and_the_moving_box(seed):
    drawn, views = room(seed, (240, 320))
    scene = load("sceneflow").reconstruct(*views, drawn.rig)
    truth, (_, depth, owner) = drawn.camera, drawn.cast(0, 0)
    assert np.linalg.norm(scene.camera[:3, 3] - truth[:3, 3]) < 0.1 * np.linalg.norm(truth[:3, 3])
    assert scene.camera[:3, :3] == pytest.approx(truth[:3, :3], abs=0.003)
    assert np.median(np.abs(scene.depth / depth - 1)[scene.valid]) < 0.03

    box = owner == len(drawn.boxes) - 1
    assert scene.moving[box].mean() > 0.7 and scene.moving[~box].mean() < 0.03
    own = (scene.points + scene.motion) @ truth[:3, :3].T + truth[:3, 3] - scene.points
    assert np.median(own[box & scene.valid], 0) == pytest.approx(drawn.boxes[-1].motion, abs=0.04)
    assert np.percentile(np.abs(own[~box & scene.valid]), 90) < 0.1


def test_a_clip_matches_each_pair_once_even_in_reused_buffers():
    network, views = Dis(), [view.copy() for view in room()[1]]
    model = load("sceneflow", network)
    model(*views)
    back = model(*views[2:], *views[:2])
    assert network.calls == 3 + 2
    assert np.array_equal(back.disparity1, load("stereo")(*views[2:]))
    views[0][:], views[1][:] = views[2], views[3]
    assert np.array_equal(model(*views).disparity1, back.disparity1)


@pytest.mark.parametrize(("task", "first"), [("stereo", 0), ("sceneflow", 1)])
def test_a_stream_yields_each_scene_with_the_pose_so_far(task, first):
    """At disparity 5, the wall's 2 px to the right are 0.4 baselines that the camera went left."""
    rig, buffers, taken = Calibration(80, 0.5), np.zeros((2, 96, 128, 3), np.uint8), []

    def camera():
        for index in range(8):
            buffers[:] = [picture(96, 128, 2 * index + shift) * (index != 4) for shift in (0, -5)]
            taken.append(buffers.copy())
            yield buffers

    for index, scene in enumerate(load(task).stream(camera(), rig), first):
        assert len(taken) == index + 1  # It neither reads ahead nor waits.
        if index == 2:
            alone = load(task).reconstruct(*np.concatenate(taken[index - first :]), rig)
            assert np.array_equal(
                scene.disparity1 if first else scene.disparity, alone.disparity1 if first else alone.disparity
            )
        if index in (4, 5):  # Into the dark, and out of it.
            assert scene.pose is None
        else:
            assert scene.pose[:3, 3] == pytest.approx([-0.2 * (index - 5 * (index > 5)), 0, 0], abs=0.06)
    assert index == 7


def test_a_large_pair_is_halved_for_the_network_alone(monkeypatch):
    monkeypatch.setattr(models, "HINT_PIXELS", 1000)
    network, sizes = Dis(), []
    network.estimate = lambda *views: sizes.append(views[0].shape) or Dis().estimate(*views)
    assert np.median(load("stereo", network)(*wall(9))) == pytest.approx(9, abs=0.2)
    assert sizes == [(60, 80, 3)]


def test_the_pretrained_weights():
    views = [picture(64, 96, right=shift) for shift in (0, -6, 2, -4)]
    assert np.median(vection.load(task="stereo")(*views[:2])) == pytest.approx(6, abs=0.75)
    _, second, flow = vection.load(task="sceneflow")(*views)
    assert [np.median(second), *np.median(flow, (0, 1))] == pytest.approx([6, 2, 0], abs=0.75)


def test_a_second_core_changes_no_disparity_and_no_mask(monkeypatch):
    monkeypatch.setattr(semiglobal, "_BAND_PIXELS", 2**11)
    model = load("stereo", Blind())
    results = []
    for cores in (1, 2):
        monkeypatch.setattr("cv2.getNumThreads", lambda cores=cores: cores)
        results.append(model.estimate(*pole()))
    np.testing.assert_array_equal(*results)
