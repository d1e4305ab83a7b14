"""Warping, correlating and resizing, against plain loops, SciPy and TensorFlow's own operators."""

from contextlib import nullcontext

import numpy as np
import pytest
import tensorflow as tf

from vection.models.ops.correlation import correlate, correlate_leftward, correlate_rows, correlate_volumes
from vection.models.ops.fusion import fusing
from vection.models.ops.resizing import resize, resize_flow
from vection.models.ops.truth import downsample_truth, resize_area
from vection.models.ops.warping import in_frame, warp

from tests import references
from tests.support import uniform


def random(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)


@pytest.mark.parametrize("width", [3, 8, 9])
def test_leftward_costs_are_the_left_half_of_a_row(width):
    first, second = random(2, 3, width, 5), random(2, 3, width, 5, seed=1)
    expected = correlate_rows(first, second, 3)[..., :4]
    np.testing.assert_allclose(correlate_leftward(first, second, 4), expected, atol=1e-5)


def test_warping_by_one_pixel():
    image = tf.constant([[[[1.0], [2], [3]]]])
    assert warp(image, uniform(1, 0, 1, 3)[None]).numpy().ravel().tolist() == [2, 3, 3]
    assert in_frame(uniform(1, 0, 1, 3)[None]).numpy().ravel().tolist() == [1, 1, 0]


@pytest.mark.parametrize("mode", [nullcontext, fusing])
def test_warp_matches_scipy(mode):
    image, flow = random(2, 5, 7, 3), 3 * random(2, 5, 7, 2, seed=1)
    with mode():
        found = warp(tf.constant(image), tf.constant(flow))
    np.testing.assert_allclose(found, list(map(references.warp, image, flow)), atol=1e-5)


@pytest.mark.parametrize(("height", "width", "radius"), [(1, 1, 1), (5, 7, 2), (4, 8, 3), (6, 9, 4)])
def test_correlations_match_loops(height, width, radius):
    first, second = random(2, 2, height, width, 3)
    a, b = tf.constant(first), tf.constant(second)
    for found, reaches in (
        (correlate(a, b, radius), (radius, radius)),
        (correlate_rows(a, b, radius), (0, radius)),
        (3 * correlate_volumes(a, b, radius, 0), (radius, radius)),
        (3 * correlate_volumes(a, b, radius, 1), (radius, radius, 1)),
    ):
        expected = [references.correlate(x, y, *reaches) for x, y in zip(first, second, strict=True)]
        np.testing.assert_allclose(found, expected, atol=1e-5)


def test_the_compiled_correlation_has_the_plain_ones_gradient():
    features, weights = tf.constant(random(2, 1, 5, 6, 3)), random(1, 5, 6, 25, seed=1)
    gradients = []
    for mode in (nullcontext, fusing):
        with mode(), tf.GradientTape() as tape:
            tape.watch(features)
            total = tf.reduce_sum(correlate(features[0], features[1], 2) * weights)
        gradients.append(tape.gradient(total, features))
    np.testing.assert_allclose(*gradients, atol=1e-5)


@pytest.mark.parametrize("size", [(1, 1), (3, 4), (12, 7), (28, 30)])
def test_resizing_matches_tensorflows(size):
    image = tf.constant(random(2, 12, 9, 3))
    np.testing.assert_allclose(resize(image, *size), tf.image.resize(image, size), atol=1e-5)


def test_resizing_flow_scales_its_vectors():
    np.testing.assert_allclose(
        resize_flow(tf.constant(uniform(1, 1, 4, 4)[None]), 8, 12)[0], uniform(3, 2, 8, 12)
    )


def test_sparse_truth_is_not_blended_with_its_holes():
    truth = np.full((1, 2, 4, 1), np.nan, np.float32)
    truth[0, 0, :2, 0] = 4, 8
    values, valid = downsample_truth(tf.constant(truth), 1, 2)
    assert (values.numpy().ravel().tolist(), valid.numpy().ravel().tolist()) == ([6, 0], [1, 0])


@pytest.mark.parametrize("size", [(6, 3), (1, 1), (5, 4), (12, 2), (7, 20), (24, 18)])
def test_area_resizing_matches_tensorflows(size):
    image = tf.constant(random(2, 12, 9, 3))
    np.testing.assert_allclose(resize_area(image, *size), tf.image.resize(image, size, "area"), atol=1e-5)
