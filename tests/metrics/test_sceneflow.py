import numpy as np
import pytest

from vection.evaluation.stereo_baselines import classical, fill_from_background
from vection.geometry.rig.calibration import Calibration
from vection.geometry.rig.points import fit_calibration, points_and_motion
from vection.metrics.sceneflow.scores import compare
from vection.metrics.scoring import summarise

from tests.support import picture, uniform


def test_kittis_figures_by_hand():
    truth = {"disparity1": np.array([[10, 10, 10, 10.0]]), "disparity2": np.array([[10, 10, 10, np.nan]])}
    truth |= {"flow": uniform(1, 0, 1, 4), "objects": np.array([[0, 0, 2, 0]])}
    prediction = {"disparity1": np.array([[14, 10, 10, 14.0]]), "disparity2": np.array([[10, 12, 20, 0.0]])}
    figures = summarise("sceneflow", [compare(prediction | {"flow": truth["flow"]}, truth)])
    assert [figures[name] for name in ("d1", "d2", "fl", "sf")] == pytest.approx([50, 100 / 3, 0, 200 / 3])
    assert (figures["background"]["sf"], figures["foreground"]) == (
        50,
        {"d1": 0, "d2": 100, "fl": 0, "sf": 100},
    )


def test_a_moving_plane_in_metres():
    rig, motion = Calibration(focal=500, baseline=0.4, centre=(30, 20)), np.array([0.3, -0.1, -2])
    pixels = np.dstack(np.meshgrid(range(64), range(48))) - rig.centre
    start = np.dstack([pixels * 10 / 500, np.full((48, 64), 10)])  # A wall, 10 m away.
    flow = (start + motion)[..., :2] * 500 / 8 - pixels
    field = {"flow": flow, "disparity1": np.full((48, 64), 20.0), "disparity2": np.full((48, 64), 25.0)}
    points, found = points_and_motion(field, rig)
    np.testing.assert_allclose(points, start, atol=1e-5)
    np.testing.assert_allclose(found - motion, 0, atol=1e-5)


def test_holes_are_filled_from_the_background():
    assert fill_from_background(np.array([[np.nan, 9, np.nan, 4, np.nan]])).tolist() == [[9, 9, 4, 4, 4]]


def test_the_classical_baseline_finds_known_shifts():
    shifts = {"left1": 0, "right1": -5, "left2": 2, "right2": -5}
    found = classical({name: picture(64, 96, shift) for name, shift in shifts.items()})
    medians = [np.median(found[name]) for name in ("disparity1", "disparity2")] + [
        np.median(found["flow"][..., 0])
    ]
    assert medians == pytest.approx([5, 7, 2], abs=0.2)


def test_points_project_back_through_both_cameras():
    rig = Calibration(100, 0.12, (45, 32), offset=6, aspect=0.5)
    field = {
        "flow": uniform(0, 0),
        "disparity1": np.full((48, 64), 6.0),
        "disparity2": np.full((48, 64), -2.0),
    }
    points, motion = points_and_motion(field, rig)
    x, y, z = points[10, 20]
    assert (z, motion[10, 20, 2]) == pytest.approx((1, 2))
    assert (100 * x / z + 45, 50 * y / z + 32, 100 * (x - 0.12) / z + 51) == pytest.approx((20, 10, 14))


def test_a_calibration_for_another_size(capsys):
    rig = Calibration(100, 0.12, (47.5, 31.5), size=(64, 96), offset=0.5)
    said = "Depth is from a focal length of 100 px and a baseline of 0.12 m\n"
    assert (fit_calibration(rig, 64, 96), capsys.readouterr().err) == (rig, said)
    assert fit_calibration(rig, 32, 48) == Calibration(50, 0.12, (23.5, 15.5), 0.25, 1, (32, 48))
    assert "taken to be resized" in capsys.readouterr().err
    assert fit_calibration(rig, 40, 96) == rig
    assert "right if they were cropped" in capsys.readouterr().err
