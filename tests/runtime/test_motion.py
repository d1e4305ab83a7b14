import cv2
import numpy as np
import pytest
import skimage.data

import vection
from benchmarks import traffic
from benchmarks.motion import CAMERAS, masks, shaken
from benchmarks.motion_cases import filling_the_view, in_rain, van_on_plain_ground, with_van
from vection.data.flow.cuts import CUT_BELOW
from vection.geometry.image.warping import pixels
from vection.runtime.flow.camera import fit_camera
from vection.runtime.flow.motion import History, _only_trembles

from tests.support import picture, uniform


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


def motions(frames):
    return [step.motion() for step in vection.load().stream(frames)]


def test_a_van_on_plain_ground_is_no_camera_motion_and_its_flow_does_not_spread():
    shown, vans = van_on_plain_ground()
    for n, (camera, moving, [(box, velocity)]) in enumerate(motions(shown)):
        assert traffic.corner_shift(camera, moving.shape) < 0.1
        assert box == pytest.approx((160, 100 - 9 * n, 50, 90), abs=6)
        assert velocity == pytest.approx((0, -9), abs=1.5)
        assert moving[vans[n]].mean() > 0.9


def test_traffic_that_moves_by_a_third_of_a_pixel_is_marked():
    road = cv2.resize(picture(96, 192), None, fx=6, fy=6).astype(np.float32)
    road[150:450] = 70
    shown = [with_van(road, 700 - 12 * n, 220, 200, 150) for n in range(3)]
    for n, frame in enumerate(shown):
        frame[220:, 200 + 2 * n :][:150, :200] = cv2.resize(picture(15, 21, seed=2), (200, 150))
    shown = [cv2.resize(frame, (192, 96), interpolation=cv2.INTER_AREA).astype(np.uint8) for frame in shown]
    _, (_, moving, objects) = motions(shown)
    assert sorted(velocity[0] for _, velocity in objects) == pytest.approx([-2, 1 / 3], rel=0.3)
    assert moving[38:60, 35:65].mean() > 0.5


def test_a_shake_is_told_from_a_slow_pan_by_the_previous_pair():
    def trembles(right, before):
        history = History(flow=None if before is None else uniform(before, 0))
        return _only_trembles(uniform(right, 0), np.arange(100), history)

    assert trembles(0.5, None) and trembles(2, -1) and trembles(2, 0)
    assert not (trembles(2, 2.2) or trembles(2, None) or trembles(5, -5))


def test_what_slides_in_stays_the_object_when_it_fills_the_view():
    found = motions(filling_the_view()[0])
    for n in range(1, 6):
        camera, moving, [(box, velocity)] = found[n]
        assert traffic.corner_shift(camera, moving.shape) < 0.1
        assert box == pytest.approx((0, 0, 20 * n, 96), abs=12)
        assert velocity == pytest.approx((20, 0), abs=0.5)
    assert traffic.corner_shift(found[6].camera, (96, 160)) < 0.1
    assert [motion.camera for motion in found[8:]] == [None, None]


@pytest.mark.parametrize("speed", [0.5, 6])
def test_before_a_blank_wall_the_camera_is_unknown(speed):
    wall = np.full((120, 200, 3), 170, np.uint8)
    wall[30:80, 40:100] = picture(50, 60)
    shifts = [np.float32([[1, 0, speed * n], [0, 1, 0]]) for n in range(3)]
    shown = [cv2.warpAffine(wall, shift, (200, 120), borderMode=cv2.BORDER_REPLICATE) for shift in shifts]
    for camera, _, [(_, velocity)] in motions(shown):
        assert camera is None
        assert velocity == pytest.approx((speed, 0), abs=0.3)


def rainy_frames(count, dimming, streaks):
    """Frames of a still scene that is `dimming` times darker, each with its own streaks of rain."""
    return in_rain(cv2.resize(picture(68, 120), (360, 204)) // dimming + 10, count, streaks)


def test_rain_is_neither_an_object_nor_a_shift():
    shown = rainy_frames(6, dimming=4, streaks=80)
    found = motions(shown)
    # In about one pair of thirty, a streak matches another by chance. Rounding decides in which pair.
    assert sum(len(motion.objects) for motion in found) <= 1
    for camera, moving, _ in found:
        assert moving.mean() < 0.005
        assert traffic.corner_shift(camera, moving.shape) < 0.1


def test_a_first_pair_that_rain_makes_dissimilar_still_has_a_camera():
    shown = rainy_frames(2, dimming=6, streaks=160)
    [step] = vection.load().stream(shown)
    assert step.similarity() < CUT_BELOW
    assert traffic.corner_shift(step.motion().camera, (204, 360)) < 0.3


def test_a_camera_that_slowly_sets_off_is_noticed():
    shown = [cv2.resize(picture(384, 576, right=n * n), (192, 128), interpolation=3) for n in range(7)]
    for n, (camera, _, objects) in enumerate(motions(shown)):
        assert objects == []
        assert camera[0, 2] == pytest.approx((2 * n + 1) / 3, abs=0.15)


def test_black_frames_have_no_camera_and_no_objects():
    shown = [crossing(0), crossing(1), 0 * crossing(2), 0 * crossing(3), crossing(4), crossing(5)]
    found = [(camera is not None, len(objects)) for camera, _, objects in motions(shown)]
    assert found == [(True, 1), (False, 0), (False, 0), (False, 0), (True, 1)]


def test_the_vehicles_on_a_real_motorway_are_marked(real):
    *_, motion = motions(vection.frames(real / traffic.CLIP, 322, 326))
    assert np.mean(traffic.marked_vehicles(motion.moving, 324)) >= 0.9
    assert traffic.marked_elsewhere(motion.moving, 324) < 0.01
    assert traffic.corner_shift(motion.camera, motion.moving.shape) < 0.5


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
