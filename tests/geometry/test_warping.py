import numpy as np
import pytest

import vection
from vection.geometry.image.warping import round_trip

from tests.support import picture, refused, uniform


def test_warping_the_second_frame_gives_the_first():
    warped = vection.warp(picture(right=3, down=-2), uniform(3, -2))
    np.testing.assert_array_equal(warped[2:, :-3], picture()[2:, :-3])


def test_between_pixels_outside_and_unknown():
    flow = np.float32([[[0.5, 0], [-1e12, 9], [1e12, 0], [np.nan, 0]]])
    np.testing.assert_array_equal(vection.warp(np.float64([[10, 20, 30, 40]]), flow), [[15, 10, 40, np.nan]])
    np.testing.assert_array_equal(vection.warp(np.uint8([[10, 20, 30, 40]]), flow), [[15, 10, 40, 0]])


@pytest.mark.parametrize(("channels", "dtype"), [(1, "u1"), (5, ">u2"), (600, "f4")])
def test_any_channels_keep_their_shape(channels, dtype):
    image = np.arange(6 * channels).reshape(2, 3, channels).astype(dtype)
    np.testing.assert_array_equal(vection.warp(image, uniform(1, 0, 2, 3)), image[:, [1, 2, 2]])


@pytest.mark.parametrize(
    ("image", "flow", "message"),
    [
        (picture(9, 9), uniform(0, 0), "same size"),
        (picture().astype(int), uniform(0, 0), "not int64"),
        (picture(), picture(), r"\[height, width, 2\]"),
        (np.zeros((1, 40_000)), uniform(0, 0, 1, 40_000), "32,766"),
    ],
)
def test_bad_arguments(image, flow, message):
    with refused(message):
        vection.warp(image, flow)


def test_a_round_trip_by_hand():
    """The check allows a squared miss of 1% of both squared speeds, plus 0.5: 2.31 for 10 px and 9 px."""
    miss, agreement = round_trip(uniform(10, 0), uniform(-9, 0))
    assert (miss[:, :54] == 1).all() and np.isnan(miss[:, 54:]).all()
    assert agreement[:, :54] == pytest.approx(2 ** (-1 / 2.31))
    assert not agreement[:, 54:].any()
    for back, passes in ((-8.6, True), (-8.4, False)):
        assert (round_trip(uniform(10, 0), uniform(back, 0))[1][0, 0] > 0.5) == passes
