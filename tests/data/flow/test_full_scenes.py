"""The `full` style of synthetic scene."""

import cv2
import numpy as np
import pytest

from vection.data.flow.synthetic.full import scene, sprites
from vection.data.flow.synthetic.layers import shift
from vection.geometry.image.warping import sample_at

pytestmark = pytest.mark.usefixtures("few_drawings")


def test_the_flow_aligns_the_frames_better_than_any_beside_it(monkeypatch):
    monkeypatch.setattr(scene, "recorded", lambda rng, views, video: views)
    best = []
    for seed in range(30):
        drawn = scene.full_scene(seed, (96, 160), 30)
        offsets = np.float32([[0, 0], [0.3, 0], [-0.3, 0], [0, 0.3], [0, -0.3]])
        gaps = (np.abs(sample_at(drawn["frame2"], drawn["flow"] + x) - drawn["frame1"]) for x in offsets)
        best.append(np.argmin([np.nanmean(gap.clip(max=8)) for gap in gaps]))
    assert np.mean(np.equal(best, 0)) >= 0.9


@pytest.mark.parametrize("size", [(16, 16), (16, 300), (300, 16)])
def test_a_seed_decides_a_scene_of_any_shape(size):
    for seed in range(12):
        first, again = (scene.full_scene(seed, size, 40) for _ in range(2))
        np.testing.assert_equal(first, again)
        assert first["frame2"].shape == (*size, 3)
        assert np.isfinite(first["flow"]).all()


def test_blur_is_as_long_as_the_motion_and_leaves_the_flow_sharp():
    mask = cv2.rectangle(np.zeros((9, 9), np.uint8), (3, 3), (5, 5), 255, -1)
    dot = sprites.cut_out(np.full((9, 9, 3), 255, np.uint8), mask, np.zeros(2), shift(np.array([24, 0])))
    streak = sprites.blurred(dot, shutter=1)
    rows, columns = np.nonzero(streak.image[..., 3] > 8)
    assert np.ptp(rows) + 1 == 3
    assert np.ptp(columns) + 1 == pytest.approx(24 + 3, abs=2)
    assert columns.mean() + streak.corner[0] == pytest.approx(4, abs=0.6)
    assert np.count_nonzero(streak.mask) == 9
