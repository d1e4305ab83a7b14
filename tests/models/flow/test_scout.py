"""Scout's weightless parts against values found by hand."""

import numpy as np
import pytest
import tensorflow as tf

import vection
from vection.data.flow.synthetic.rich_scenes import rich_scene
from vection.models.flow import attention, uncertainty
from vection.models.flow.scout import dilated
from vection.models.flow.scout.pyramid import SEARCH_CELLS, SEARCH_STRIDE, level_and_search_sizes
from vection.models.ops.correlation import l2_normalise


def features(right=0, down=0):
    """Make a grid of random unit-length features, moved by whole cells."""
    noise = np.random.default_rng(0).standard_normal((1, 24, 30, 32), np.float32)
    return l2_normalise(np.roll(noise, (down, right), (1, 2)))


@pytest.mark.parametrize("around", [(0, 0), (3, -2)])
def test_the_search_finds_a_match_far_from_the_flow_so_far(around):
    flow = tf.zeros((1, 24, 30, 2)) + around
    found = attention.best_matches(features(), features(6, -5), flow, epipolar=False)
    np.testing.assert_allclose(found.flow[0, 9:20, 4:20] - (6, -5), 0, atol=0.01)


def test_an_epipolar_search_keeps_to_the_row():
    second = l2_normalise(features(2, 3) + 0.6 * features(-4, 0))  # The better match is off the row.
    free, held = (attention.best_matches(features(), second, tf.zeros((1, 24, 30, 2)), e) for e in (0, 1))
    np.testing.assert_allclose(np.median(free.flow, (0, 1, 2)), (2, 3), atol=0.05)
    np.testing.assert_allclose(np.median(held.flow, (0, 1, 2)), (-4, 0), atol=0.05)


def test_the_fill_carries_a_zoom_on_into_unsure_cells():
    truth = 0.2 * attention.positions(tf.zeros((1, 24, 30, 1))).numpy()
    flow, log_error = truth.copy(), np.full((1, 24, 30, 1), -3, np.float32)
    flow[:, :, 24:], log_error[:, :, 24:] = 0, 3
    filled = attention.affine_fill(tf.constant(flow), log_error, tf.zeros((1, 24, 30, 4)), 3).numpy()
    assert truth[0, 12, 29, 0] == pytest.approx(2.9)  # No average of the sure cells is over 1.7.
    assert filled[0, 12, 29, 0] == pytest.approx(2.9, abs=0.25)


def test_confidence_is_the_chance_of_an_error_under_a_pixel():
    errors = tf.ones((3, 9, 11, 1)) * np.float32([0.25, 1, 4]).reshape(3, 1, 1, 1)
    np.testing.assert_allclose(uncertainty.confidence(errors)[:, 4, 5], [8 / 9, 1 / 2, 1 / 9], rtol=1e-5)


def test_confidence_falls_beside_an_uncertain_patch_and_not_far_from_it():
    errors = np.full((1, 64, 64, 1), 0.25, np.float32)
    errors[:, :, :16] = 20
    inside, beside, far = uncertainty.confidence(tf.constant(errors)).numpy()[0, 32, [8, 20, 50]]
    assert inside < beside < 0.5
    assert far == pytest.approx(8 / 9)


def test_a_dilated_convolution_is_the_same_whether_or_not_its_size_is_known():
    layer, x = dilated.Conv2D(4), features()
    known = layer(x)
    any_size = tf.function(layer, [tf.TensorSpec([None, None, None, 32])])
    np.testing.assert_allclose(any_size(x), known, atol=1e-5)


@pytest.mark.parametrize("size", [(1, 1), (17, 23), (436, 1024), (2160, 3840), (4, 8192)])
def test_the_search_is_bounded_and_sizes_do_not_depend_on_when_they_are_known(size):
    known = level_and_search_sizes(*size)
    np.testing.assert_array_equal(known, level_and_search_sizes(*map(tf.constant, size)))
    assert np.prod(known[-1]) / SEARCH_STRIDE**2 < 1.1 * SEARCH_CELLS


def test_a_rich_scene_moves_as_its_flow_says():
    errors = []
    for seed in range(12):
        scene = rich_scene(seed, (96, 128), 30)
        seen = ~scene["occluded"]
        aligned = (vection.warp(scene["frame2"], scene["flow"] + offset) for offset in np.float32([0, 1, -1]))
        errors.append([np.abs(frame.astype(float) - scene["frame1"])[seen].mean() for frame in aligned])
    assert np.mean(np.argmin(errors, 1) == 0) > 0.9
