import cv2
import numpy as np
import pytest
import skimage.data

import vection
from benchmarks.tracking import compare, generate, lucas_kanade, on_the_horse
from vection.data.flow.cuts import CUT_BELOW, similarity
from vection.runtime.flow.tracking import Tracker

from tests.support import picture, refused, uniform


def follow(shown, flow, points):
    tracker = Tracker(shown[0])
    tracker.add(points)
    for frame in shown[1:]:
        tracker.advance(frame, flow)
        yield tracker.points, tracker.visible


def test_a_biased_flow_does_not_add_up():
    shown = [picture(right=n) for n in range(21)]
    *_, (points, visible) = follow(shown, uniform(1.3, -0.3), [[12, 20], [20.5, 30.25]])
    assert visible.all()
    assert points == pytest.approx(np.array([[32, 20], [40.5, 30.25]]), abs=0.1)


def test_on_a_blank_wall_the_flow_decides():
    [(points, visible)] = follow([np.full((48, 64, 3), 90, np.uint8)] * 2, uniform(2.5, 1), [[10, 10]])
    assert (points.tolist(), visible.tolist()) == ([[12.5, 11]], [True])


def test_a_point_is_hidden_behind_a_post_found_again_and_leaves():
    shown, flow = [picture(64, 128, right=4 * n) for n in range(29)], uniform(4, 0, 64, 128)
    for frame in shown:
        frame[:, 50:70], flow[:, 50:70] = picture(64, 20, seed=5), 0
    found = dict(zip(range(24, 133, 4), follow(shown, flow, [[20, 30]]), strict=True))
    for x in (24, 40, 80, 120):
        assert found[x][1].all() and found[x][0][0] == pytest.approx([x, 30], abs=0.1)
    for x in (56, 60, 64, 132):
        assert not found[x][1].any() and found[x][0][0] == pytest.approx([x, 30], abs=2)


def test_it_drifts_less_and_loses_fewer_than_lucas_kanade():
    clips = [generate(seed, length=12) for seed in (20, 21)]
    trackers = {"ours": vection.load().track, "theirs": lucas_kanade}
    table = compare(trackers, [(clip, clip.corners()) for clip in clips])
    for figure in ("Mean drift, px", "Lost, %"):
        assert table[figure]["ours"] < table[figure]["theirs"]


def test_a_point_stays_on_a_thin_object_that_the_flow_half_misses():
    shown, flows = [picture(64, 128) // 4 + 150 for _ in range(12)], np.zeros((12, 64, 128, 2), np.float32)
    for n, frame in enumerate(shown):
        frame[:, 20 + 5 * n :][:, :8] = (120, 30, 20)
        flows[n, :, 20 + 5 * n :][:, :4] = (5, 0)
    tracker = Tracker(shown[0])
    tracker.add([(25, 30)])
    *_, (points, _) = map(tracker.advance, shown[1:], flows)
    assert points[0] == pytest.approx([80, 30], abs=1.5)


def hot(frame, n, share):
    deep = 7000 + 2 * frame[..., 0].astype(np.uint16)
    deep[: round(96 * share), : 12 * max(0, n - 2)] = 40_000
    return deep


@pytest.mark.parametrize(
    "change",
    [
        lambda frame, n: (frame * (0.6 if n > 2 else 1)).astype(np.uint8),
        lambda frame, n: (frame * (1 if n > 2 else 0.6)).astype(np.uint8),
        lambda frame, n: (frame[..., 0] * (9.0 if n > 2 else 15.0) + 7000).astype(np.uint16),
        lambda frame, n: hot(frame, n, 0.03),
        lambda frame, n: hot(frame, n, 0.2),
    ],
)
def test_a_step_in_exposure_or_a_hot_object_loses_no_point(change):
    photograph = cv2.resize(skimage.data.astronaut(), (160, 160), interpolation=cv2.INTER_AREA)
    shown = [change(photograph[20:116, 20 - 2 * n :][:, :128], n) for n in range(7)]
    points = np.mgrid[10:110:14, 34:90:12].reshape(2, -1).T
    paths, visible = vection.load().track(shown, points)
    assert visible.all()
    assert paths[-1] == pytest.approx(points + np.array([12, 0]), abs=0.7)


GRID = np.mgrid[10:110:7, 10:90:7].reshape(2, -1).T


@pytest.mark.parametrize("cut", [1, 3])
def test_no_point_is_visible_after_a_cut(cut, capsys):
    shown = [picture(96, 128, right=n, seed=int(n >= cut)) for n in range(7)]
    _, visible = vection.load().track(shown, np.vstack([np.insert(GRID, 0, 0, 1), (cut + 1, 40, 40)]))
    assert visible[:cut, :-1].all()
    assert not visible[cut:, :-1].any()
    assert visible[cut + 1 :, -1].all()
    assert f"cut between shots after frame {cut - 1}." in capsys.readouterr().err


@pytest.mark.parametrize(
    "interruption",
    [np.zeros((96, 128, 3), np.uint8), picture(96, 128, seed=4) // 64 + 16, picture(96, 128, seed=4)],
    ids=["black", "noise", "another shot"],
)
def test_points_are_hidden_during_an_interruption_and_found_after_it(interruption):
    shown = [interruption if n in (2, 3, 4) else picture(96, 128, right=n) // 2 for n in range(7)]
    paths, visible = vection.load().track(shown, GRID)
    assert visible.mean(1).tolist() == [1, 1, 0, 0, 0, 1, 1]
    assert paths[-1] == pytest.approx(GRID + np.array([6, 0]), abs=0.3)


def test_heavy_rain_is_no_cut():
    rng = np.random.default_rng(0)
    shown = [cv2.resize(picture(24, 32), (128, 96)) // 4 for _ in range(5)]
    for frame in shown:
        for x, y in rng.integers((128, 96), size=(60, 2)).tolist():
            cv2.line(frame, (x, y), (x + 1, y + 10), (90, 90, 90), 1, cv2.LINE_AA)
    assert similarity(*shown[:2]) < CUT_BELOW
    assert vection.load().track(shown, GRID).visible[-1].mean() > 0.5


def test_points_start_at_any_frame_and_a_live_tracker_gives_the_same():
    model, shown = vection.load(), [picture(right=2 * n) for n in range(4)]
    paths, visible = model.track(shown, [(2, 30, 20), (0, 10, 20)])
    assert visible.T.tolist() == [[False, False, True, True], [True] * 4]
    np.testing.assert_allclose(paths[..., 0].T, [[np.nan, np.nan, 30, 32], [10, 12, 14, 16]], atol=0.1)
    tracker = model.tracker(shown[0])
    tracker.add([(10, 20)])
    for frame in shown[1:]:
        points, _ = tracker.advance(frame)
        tracker.add([(30, 20)] if tracker.index == 2 else [])
    np.testing.assert_allclose(points[::-1], paths[-1], atol=1e-3)


def test_a_box_and_a_mask_are_covered_with_points():
    model, mask = vection.load(), np.eye(48, 64, dtype=bool)
    [points] = model.track([picture()], box=(10, 8, 30, 30)).paths
    assert (len(points), points.min(0).tolist(), points.max(0).tolist()) == (100, [11, 9], [38, 36])
    assert model.track([picture()], mask=mask).paths[0].tolist() == [[n, n] for n in range(48)]
    for region, message in [
        ({"box": (70, 0, 5, 5)}, "nothing"),
        ({"box": (1, 2)}, "four"),
        ({"mask": mask.T}, "same size"),
    ]:
        with refused(message):
            model.track([picture()], **region)


@pytest.mark.slow
def test_the_joints_of_a_jumping_horse(real):
    assert on_the_horse(real, vection.load().track)["Position accuracy, %"] > 26


def test_shapes_and_bad_points():
    model, shown = vection.load(), [picture(right=right) for right in (0, 2, 4)]
    paths, visible = model.track(iter(shown), np.float32([[[10, 20]]]))  # As OpenCV gives corners.
    assert paths[:, 0] == pytest.approx(np.array([[10, 20], [12, 20], [14, 20]]), abs=0.1)
    assert visible.tolist() == [[True]] * 3
    assert model.track(shown, []).paths.shape == (3, 0, 2)
    assert model.track(shown[:1], [(1, 2)]).paths.tolist() == [[[1, 2]]]
    for points, message in [
        ([(20, 60)], "x=20, y=60 is not in the first frame"),
        ([(np.nan, 1)], "not in the first frame"),
        ([1, 2], r"\[N, 2\]"),
        ([(3, 1, 2)], "after the clip's last frame, which is 2"),
        ([(0.5, 1, 2)], "whole number"),
        ("corners", "must be numbers"),
        (np.zeros((20_001, 2)), "20,000"),
    ]:
        with refused(message):
            model.track(shown, points)
    with refused("no frame"):
        model.track([], [(1, 2)])
