"""Kestrel's weightless parts, against values worked out by hand."""

import numpy as np
import pytest
import tensorflow as tf

from vection.models.flow.kestrel import mixing, pyramid, supervision
from vection.models.flow.kestrel.coarse import Features, match_globally, match_widely
from vection.models.ops.correlation import correlate, l2_normalise


def features(right=0, down=0):
    """Make a grid of random unit-length features, moved by whole cells."""
    noise = np.random.default_rng(0).standard_normal((1, 12, 40, 64), np.float32)
    return l2_normalise(np.roll(noise, (down, right), (1, 2)))


def test_matching_reaches_across_the_frame():
    found = match_globally(Features(features(), features(25, -3), None), epipolar=False)
    np.testing.assert_allclose(found.flow[0, 3:, :15] - (25, -3), 0, atol=0.01)


def test_epipolar_matching_keeps_to_the_row():
    second = l2_normalise(features(2, 3) + 0.7 * features(-4, 0))  # The better match is off the row.
    free, held = (match_globally(Features(features(), second, None), epipolar) for epipolar in (False, True))
    np.testing.assert_allclose(np.median(free.flow, (0, 1, 2)), (2, 3), atol=0.05)
    np.testing.assert_allclose(np.median(held.flow, (0, 1, 2)), (-4, 0), atol=0.05)


def test_a_wide_search_finds_one_cell_that_leaves_a_pan():
    second = features(10, 0).numpy()
    second[0, [4, 7], [15, 21]] = second[0, [7, 4], [21, 15]]
    found = match_widely(
        Features(features(), tf.constant(second), None),
        tf.constant(np.full((1, 12, 40, 2), (10, 0), np.float32)),
    )
    np.testing.assert_allclose(found.flow[0, 4, 4:7], [(10, 0), (16, 3), (10, 0)], atol=0.01)
    assert float(found.cosine[0, 4, 5, 0]) == pytest.approx(1, abs=0.001)


def test_a_wide_search_holds_the_costs_of_a_narrower_one():
    first, second = features(), features(2, -1)
    found = match_widely(Features(first, second, None), tf.zeros((1, 12, 40, 2)))
    np.testing.assert_allclose(found.within(4), correlate(first, second, 4), atol=1e-6)


def test_upsampling_starts_nearly_bilinear_and_can_keep_an_edge_sharp():
    row, logits = np.float32([0, 0, 40, 40]).reshape(1, 1, 1, 4), np.zeros((1, 4, 9, 1, 4), np.float32)

    def upsampled():
        corners = mixing.upsample(tf.constant(row), logits.reshape(1, 36, 1, 4)).numpy()
        return corners[0, :2, 0].T.ravel()

    np.testing.assert_allclose(upsampled(), [0, 0, 1, 10, 30, 39, 40, 40], atol=0.3)
    logits[:] = -20
    logits[:, :, 4] = 20  # Each cell's own.
    np.testing.assert_allclose(upsampled(), [0, 0, 0, 0, 40, 40, 40, 40], atol=0.01)


@pytest.mark.parametrize("size", [(16, 16), (448, 1024), (1088, 1920), (3072, 4096), (16, 32768)])
def test_the_coarse_size_is_bounded_and_does_not_depend_on_when_it_is_known(size):
    known = pyramid.coarse_size(*size)
    np.testing.assert_array_equal(known, pyramid.coarse_size(*map(tf.constant, size)))
    assert np.prod(known) / 8**2 < 2400  # Cells that are each matched with all others.
    assert size != (448, 1024) or known == [224, 512]


@pytest.mark.parametrize(("minority_weights", "most"), [((16, 16, 16, 2), 2), ((1, 1, 1, 16), 16)])
@pytest.mark.parametrize("mistake", ["missed", "invented"])
def test_a_wrong_small_object_counts_as_its_own_level_says(mistake, minority_weights, most):
    truth = np.zeros((1, 16 * 12, 16 * 40, 2), np.float32)
    flow = np.zeros((1, 12, 40, 2), np.float32)
    if mistake == "missed":
        truth[0, 80:96, 160:176, 0] = 80  # One coarse cell moves by five cells.
    else:
        flow[0, 5, 10, 0] = 5
    both = Features(features(), features(), None)
    no_motion = tf.zeros((1, 12, 40, 2))
    coarse_only = [[tf.concat([flow, tf.ones((1, 12, 40, 1))], -1)], [], [], []]
    result = supervision.Pass(match_globally(both, False), match_widely(both, no_motion), coarse_only)
    loss = supervision.terms(result, tf.constant(truth), minority_weights)["levels"]
    # The 479 other cells have a weight of about 1, and the least error that can be measured, 0.005.
    mean_error = (5 * most + 0.005 * 479) / (most + 479)
    assert float(loss[0]) == pytest.approx(np.sqrt(mean_error + 0.01), rel=0.01)


def test_to_widen_a_true_small_object_costs_less_than_to_invent_one():
    truth = np.zeros((1, 12, 40, 2), np.float32)
    truth[0, 5, 10, 0] = 5
    flow = truth.copy()
    flow[0, 5, [11, 30], 0] = 5
    target = supervision._at_cell_centres(np.pad(truth, [(0, 0)] * 3 + [(0, 1)], constant_values=1), 12, 40)
    weights = supervision._cell_weights(tf.constant(flow), target, 16)[0, 5, :, 0].numpy()
    assert weights[[10, 11, 30]] == pytest.approx([16, 1, 16], abs=0.1)
