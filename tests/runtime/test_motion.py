import cv2
import numpy as np
import pytest
import skimage.data

import vection
from benchmarks.motion import CAMERAS, masks, shaken
from vection.geometry.image.warping import pixels
from vection.runtime.flow.camera import fit_camera

from tests.support import picture


def crossing(n):
    """A background that pans right, and a cat that moves 4 px down."""
    frame = picture(128, 192, right=2 * n) // 2 + np.uint8([0, 60, 120])
    frame[40 + 4 * n :, 60:][:40, :48] = cv2.resize(
        skimage.data.cat()[60:260, 100:340], (48, 40), interpolation=cv2.INTER_AREA
    )
    return frame


@pytest.mark.parametrize("max_side", [None, 144])
def test_the_camera_and_an_object_are_in_the_frames_pixels(max_side):
    [step] = vection.load(max_side=max_side).stream(map(crossing, range(2)))
    camera, moving, [(box, velocity)] = step.motion()
    corners = np.array([[[0.0, 0], [191, 127]]])
    assert cv2.perspectiveTransform(corners, camera) - corners == pytest.approx(
        np.full((1, 2, 2), (2, 0)), abs=0.1
    )
    assert box == pytest.approx((60, 40, 48, 40), abs=6)
    assert velocity == pytest.approx((0, 4), abs=0.3)
    assert (moving.shape, moving[44:76, 64:104].all()) == ((128, 192), True)
    assert moving.sum() < 1.3 * 40 * 48


@pytest.mark.parametrize("camera", CAMERAS)
def test_what_moves_is_marked_and_nothing_else(camera):
    overlap, marked = masks(vection.load(), camera, [103]).values()
    assert overlap > 0.7
    assert marked < 0.5


def test_driving_forward_only_what_no_depth_explains_departs():
    rng, heading = np.random.default_rng(0), np.float32([170, 110])
    starts = rng.uniform(0, (320, 240), (1, 600, 2)).astype(np.float32)
    matches = starts, (starts + (starts - heading) * rng.uniform(0, 0.1, (1, 600, 1))).astype(np.float32)
    probes = np.float32([[[270, 110]] * 4])
    misses = fit_camera(matches, matches, (240, 320)).misses(
        probes, probes + np.float32([[40, 0], [0, 0], [5, 3], [-6, 0]])
    )
    assert misses[0] == pytest.approx([0, 0, 3, 5.5], abs=0.1)


def test_two_large_objects_that_cross_a_still_view_are_no_parallax():
    starts = pixels(24, 32).reshape(1, -1, 2) * 10
    x, y = starts[0].T
    ends = starts + np.float32([5, 0]) * np.float32((y > 100) * ((x < 100) * 1.0 - (x > 240)))[:, None]
    camera = fit_camera((starts, ends), (starts, ends), (240, 320))
    assert camera.misses(starts, ends) == pytest.approx(np.abs(ends - starts)[..., 0], abs=0.01)


def test_the_camera_adds_up_along_a_shaken_clip():
    assert shaken(vection.load(), skimage.data.astronaut()[:288, 100:452], length=16) < 0.4


@pytest.mark.parametrize(
    "frame", [np.zeros((48, 64, 3), np.uint8), picture(1, 1), picture(5, 300), picture(12, 12)]
)
def test_blank_and_tiny_frames_show_nothing_moving(frame):
    [step] = vection.load().stream([frame, frame])
    camera, moving, objects = step.motion()
    assert camera is None or camera == pytest.approx(np.eye(3), abs=1e-3)
    assert (moving.shape, moving.any(), objects, step.confidence.shape) == (
        frame.shape[:2],
        False,
        [],
        moving.shape,
    )


def test_crossing_cars_are_marked_and_parked_ones_are_not(real):
    [waiting] = vection.load().stream(vection.frames(real / "kitti_footage", 4, 6))
    moving = waiting.motion().moving
    assert moving[230, 350] and moving[260, 1050] and not moving[:140].any()
    [driving] = vection.load().stream(vection.frames(next(real.glob("kitti_raw/*/*/image_02/data")), 15, 17))
    camera, moving, _ = driving.motion()
    assert camera is None and moving[170:, :560].mean() < 0.005


def test_an_estimator_that_gives_up_leaves_no_camera(monkeypatch):
    matches = [pixels(20, 30).reshape(1, -1, 2), pixels(20, 30).reshape(1, -1, 2) + 2]
    assert fit_camera(matches, matches, (20, 30)).homography[0, 2] == pytest.approx(2, abs=0.01)
    monkeypatch.setattr(cv2, "findHomography", lambda *_, **__: cv2.invert(np.empty((0, 1))))
    assert fit_camera(matches, matches, (20, 30)) is None


@pytest.mark.parametrize("spread", [(0, 0), (1, 0)])
def test_matches_at_one_place_or_on_one_line_show_no_parallax(spread):
    rng = np.random.default_rng(0)
    starts = (100 + rng.integers(100, size=(1, 40, 2)) * spread).astype(np.float32)
    matches = starts, starts + np.float32(rng.integers(3, size=(1, 40, 1)) * [1, 0])
    assert getattr(fit_camera(matches, matches, (240, 320)), "fundamental", None) is None
