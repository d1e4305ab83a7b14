import cv2
import numpy as np
import pytest
import skimage.data

import vection
from benchmarks import real_pairs
from benchmarks.confidence import on_the_road, reliability
from vection.runtime.flow.photometry import colour_agreement, exposure, texture_bound

from tests.support import picture, uniform


def test_only_what_has_texture_and_is_explained_may_be_sure():
    def bound(first, second, right):
        return texture_bound([first, second], uniform(right, 0, 96, 128))[48, 64]

    first, second = picture(96, 128), picture(96, 128, right=8)
    assert bound(first, second, 8) > 0.99
    assert bound(first, second // 2, 8) > 0.99
    assert bound(first, second, 0) < 0.5
    blank = np.full_like(first, 90)
    assert bound(blank, blank, 0) == 0
    blank[44:52] = 250  # A line may have slid along itself.
    assert bound(blank, blank, 0) < 0.01


@pytest.mark.parametrize("colour", [(255, 255, 255), (200, 20, 20)])
def test_a_small_fast_ball_is_either_followed_or_unsure(colour):
    photograph = skimage.data.astronaut()[40:240, 60:340]
    first, second = (cv2.circle(photograph.copy(), (x, 48), 3, colour, cv2.FILLED) for x in (50, 65))
    flow, confidence = vection.load().estimate(first, second)
    ball = np.s_[46:51, 48:53]
    assert (confidence[ball][np.abs(flow[ball][..., 0]) < 5] < 0.1).all()
    assert colour_agreement([first, second], 0 * flow)[ball].max() < 0.1
    assert np.median(confidence) > 0.8


def test_colours_agree_within_a_pixel_and_under_other_light():
    first, second = picture(96, 128), picture(96, 128, right=8) // 4 * 3 + 40
    assert colour_agreement([first, second], uniform(7.2, 0.8, 96, 128))[8:-8, 8:-16].mean() > 0.9
    assert colour_agreement([first, first], uniform(0, 0, 96, 128)).min() == 1


def test_exposure_is_that_of_most_points():
    before = np.random.default_rng(0).uniform(20, 200, 500)
    after = 0.6 * before + 5
    after[:25] = 200
    assert exposure(before, after) == pytest.approx((0.6, 5), abs=0.01)
    assert exposure(before, after[::-1]) == exposure(before, 0 * after) == (1, 0)


def test_a_lane_dash_and_a_blank_road_are_not_sure_to_stand_still(real):
    error, confidence, road = on_the_road(vection.load(), real).values()
    assert error < 5 or confidence < 0.3
    assert road < 15


@pytest.mark.slow
def test_most_real_pixels_are_sure_and_those_are_right(real):
    surest = reliability(vection.load(), real_pairs.with_truth(real)).iloc[-1]
    assert surest["Pixels"] > 50
    assert surest["Within 3 px"] > 99
