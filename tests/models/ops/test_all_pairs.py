"""RAFT's correlation pyramid and upsampling, against SciPy and values that can be checked by eye."""

import numpy as np
import tensorflow as tf
from scipy.ndimage import map_coordinates

from vection.models.ops.all_pairs import CorrelationPyramid
from vection.models.ops.upsampling import convex_upsample, corner_upsample


def test_a_lookup_samples_the_pooled_volume_with_zeros_outside():
    rng = np.random.default_rng(0)
    first, second = rng.standard_normal((2, 2, 5, 7, 4), np.float32)
    flow = 3 * rng.standard_normal((2, 5, 7, 2), np.float32)
    flow[0, 0, 0] = 1e12
    found = (
        CorrelationPyramid(tf.constant(first), tf.constant(second), 2).lookup(tf.constant(flow), 1).numpy()
    )
    assert not found[0, 0, 0].any()
    right, down = np.mgrid[-1:2, -1:2].reshape(2, -1)
    for n, y, x in list(np.ndindex(2, 5, 7))[1:]:
        fine = second[n] @ first[n, y, x] / 2
        coarse = fine[:4, :6].reshape(2, 2, 3, 2).mean((1, 3))
        u, v = flow[n, y, x] + (x, y)
        expected = [
            map_coordinates(level, [v / scale + down, u / scale + right], order=1, mode="grid-constant")
            for level, scale in ((fine, 1), (coarse, 2))
        ]
        np.testing.assert_allclose(found[n, y, x], np.concatenate(expected), atol=1e-5)


def test_convex_upsampling_takes_the_neighbour_that_the_logits_choose():
    flow = tf.constant([[[[1.0, 10], [2, 20]]]])
    logits = np.zeros((1, 1, 2, 9, 2, 2), np.float32)
    logits[..., 4, :, 0] = 50  # The left half of each block keeps its own flow.
    logits[..., 5, :, 1] = 50  # The right half takes that of the block to its right.
    fine = convex_upsample(flow, tf.constant(logits.reshape(1, 1, 2, 36)), 2)
    np.testing.assert_allclose(fine[0], [[[1, 10], [2, 20], [2, 20], [0, 0]]] * 2, atol=1e-6)


def test_corner_upsampling_keeps_the_corners():
    fine = corner_upsample(tf.constant([[[[0.0, 3], [3, 0]]]]), 2)
    np.testing.assert_allclose(fine[0], [[[0, 3], [1, 2], [2, 1], [3, 0]]] * 2, atol=1e-6)
