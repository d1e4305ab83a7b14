"""`valid` means measured."""

import cv2
import numpy as np
import pytest
import skimage.data

import vection
from vection import Calibration
from vection.runtime.sceneflow.models import FromExport
from vection.runtime.sceneflow.projector import has_projected_dots
from vection.runtime.sceneflow.results import Prediction

from tests.runtime.sceneflow.rigs import Blind, Dis, load, room, wall
from tests.support import picture, refused, uniform

RIG = Calibration(300, 0.1)
NOISE = np.random.default_rng(0).normal(8, 2, (120, 160, 3)).clip(0).astype(np.uint8)


@pytest.mark.parametrize("task", ["stereo", "sceneflow"])
@pytest.mark.parametrize("right", [0 * NOISE, 0 * NOISE + 128, 0 * NOISE + 255, NOISE])
def test_a_covered_camera_measures_nothing(task, right):
    assert not load(task, Blind()).estimate(*[wall()[0], right] * (1 + (task == "sceneflow"))).valid.any()


@pytest.mark.parametrize("side", [0, 1])
def test_glare_in_either_view(side):
    views = wall()
    views[side][30:90, 50:110] = 255
    scene = vection.load(task="stereo").reconstruct(*views, RIG)
    assert (
        not scene.valid[36:84, 56 + 8 * side : 104 + 8 * side].any() and scene.valid[:25, 12:].mean() > 0.95
    )
    assert scene.depth[scene.valid].min() == pytest.approx(3.75, rel=0.15)


@pytest.mark.parametrize(("disparity", "side"), [(60, 90), (150, 40)])
def test_a_near_object_that_the_network_missed(disparity, side):
    left, right = wall(4, (180, 320))
    near = np.s_[45 : 45 + side, 200 : 200 + side]
    left[near] = right[near[0], 200 - disparity :][:, :side] = picture(side, side, seed=1)
    scene = load("stereo", Blind()).reconstruct(left, right, RIG)
    assert scene.valid[near].mean() > 0.7
    assert scene.depth[scene.valid].min() == pytest.approx(30 / disparity, rel=0.03)


def moved(view, degrees, down):
    matrix = cv2.getRotationMatrix2D((79.5, 59.5), degrees, 1) + np.array([[0, 0, 0], [0, 0, down]])
    return cv2.warpAffine(view, matrix, (160, 120), borderMode=cv2.BORDER_REPLICATE)


@pytest.mark.parametrize(("degrees", "down"), [(0, 3), (0, -6), (1.5, 2)])
def test_a_few_rows_of_offset_are_corrected(degrees, down, capsys):
    (left, right), model = wall(20), load("stereo")
    for _ in range(2):
        scene = model.reconstruct(left, moved(right, degrees, down), RIG)
    assert scene.depth[scene.valid] == pytest.approx(1.5, rel=0.04) and scene.valid.mean() > 0.75
    assert capsys.readouterr().err.count("rows do not line up") == 1


@pytest.mark.parametrize("task", ["stereo", "sceneflow"])
def test_what_cannot_be_corrected_is_refused(task):
    (left, right), model, times = wall(), load(task), 1 + (task == "sceneflow")
    with refused("about 25.0 rows apart"):
        model(*[left, moved(right, 0, 25)] * times)
    with refused("look swapped"):
        model(*[right, left] * times)
    with refused("look swapped"):
        model.reconstruct(*room()[1][1::-1] * times, RIG)


@pytest.mark.parametrize("task", ["stereo", "sceneflow"])
def test_cameras_that_turn_inwards_see_beyond_where_they_cross(task):
    scene = load(task).reconstruct(
        *wall(4)[::-1] * (1 + (task == "sceneflow")), Calibration(300, 0.1, offset=10)
    )
    assert scene.depth[scene.valid] == pytest.approx(5, rel=0.1) and scene.valid.mean() > 0.85


@pytest.mark.parametrize("task", ["stereo", "sceneflow"])
@pytest.mark.parametrize(("disparity", "fraction"), [(0.5, 0), (2, 0.95)])
def test_depth_that_is_mostly_error_is_not_valid(task, disparity, fraction):
    left = picture(120, 160)
    right = cv2.warpAffine(
        left, np.array([[1.0, 0, -disparity], [0, 1, 0]]), (160, 120), borderMode=cv2.BORDER_REPLICATE
    )
    scene = load(task).reconstruct(*[left, right] * (1 + (task == "sceneflow")), RIG)
    assert scene.valid.mean() == pytest.approx(fraction, abs=0.05)


def bar(mask):
    mask[200:208, 150:650] = True


def pole(mask):
    mask[50:450, 400:402] = True


def fence(mask):
    mask[100:400, 150:650] = np.arange(500) % 20 < 3


def wire(mask):
    cv2.line(mask.view(np.uint8), (200, 100), (600, 380), 1, 2)


@pytest.mark.parametrize(
    ("draw", "colour", "fast"),
    [
        (bar, (200, 30, 30), False),
        (pole, (200, 30, 30), False),
        (fence, (128, 128, 128), False),
        (bar, (20, 20, 20), True),
        (fence, (235, 235, 235), True),
        (wire, (40, 60, 200), True),
    ],
)
def test_an_obstacle_is_not_valid_at_the_depth_of_what_is_behind_it(draw, colour, fast):
    left, right, truth = skimage.data.stereo_motorcycle()
    mask = np.zeros(truth.shape, bool)
    draw(mask)
    left[mask] = colour
    right[np.roll(mask, -80, 1)] = colour
    disparity, valid = vection.load(task="stereo", fast=fast).estimate(left, right)
    assert (valid & (np.abs(disparity - 80) > 3))[mask].mean() < 0.05
    assert valid[np.isfinite(truth)].mean() > 0.5


class SeesOnlyTheWall(Dis):
    """A scene-flow export that answers disparity 8, and no motion."""

    task = "sceneflow"

    def __call__(self, left1, right1, left2, right2):
        disparity = np.full(left1.shape[:2], 8, np.float32)
        return Prediction(disparity, disparity, uniform(0, 0, *disparity.shape))


@pytest.mark.parametrize("make", [lambda: load("sceneflow"), lambda: FromExport(SeesOnlyTheWall())])
def test_scene_flow_does_not_call_a_bar_valid_at_the_walls_depth(make):
    left, right = wall(8, (120, 320))
    left[60:63, 60:300] = right[60:63, 20:260] = (200, 30, 30)
    found = make().estimate(left, right, left, right)
    assert found.valid[60:63, 60:300].mean() < 0.05 and found.valid[:50, 16:].mean() > 0.9


def dotted_wall(texture):
    """Four infrared views of a wall at disparity 12 that slides 6 px left, under dots that stay."""
    rng = np.random.default_rng(0)
    surface = cv2.GaussianBlur(rng.normal(size=(180, 260)), (0, 0), 3)
    surface = 60 + texture * surface / surface.std()
    dots = 900 * cv2.GaussianBlur((rng.random((180, 260)) < 0.012).astype(float), (0, 0), 1)
    views = [surface[:, x + d :][:, :240] + dots[:, d:][:, :240] for x in (0, 6) for d in (0, 12)]
    return [np.dstack([view.clip(0, 255).astype(np.uint8)] * 3) for view in views]


@pytest.mark.parametrize("task", ["stereo", "sceneflow"])
def test_a_rigs_own_projector_does_not_make_it_stand_still(task):
    def step(views):
        *_, last = vection.load(task=task).stream([views[:2], views[2:]], Calibration(240, 0.1))
        return last.pose

    assert step(dotted_wall(10))[:3, 3] == pytest.approx([0.05, 0, 0], abs=0.012)
    assert step(dotted_wall(10)[:2] * 2)[:3, 3] == pytest.approx([0, 0, 0], abs=0.005)
    assert step(dotted_wall(0)) is None


def test_dots_that_move_with_the_scene_are_its_texture():
    first, second = dotted_wall(0)[:2]
    assert has_projected_dots(first, first) and not has_projected_dots(first, second)
    assert not has_projected_dots(*[skimage.data.stereo_motorcycle()[0]] * 2)
