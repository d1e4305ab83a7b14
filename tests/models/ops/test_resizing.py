"""Reflected padding, and resizing in the ways of TensorFlow 1 and of a training step."""

import numpy as np
import pytest
import tensorflow as tf

from vection.models.ops.fusion import fusing
from vection.models.ops.resizing import pad_reflecting, resize

IMAGE = np.random.default_rng(0).random((2, 5, 7, 3), np.float32)


@pytest.mark.parametrize("rows", [1, 2, 5])
def test_padding_reflects_however_wide_it_is(rows):
    expected = np.pad(IMAGE[:, :rows], [(0, 0), (13, 19 - rows), (1, 2), (0, 0)], "reflect")
    assert np.array_equal(pad_reflecting(tf.constant(IMAGE[:, :rows]), 13, 1, 32, 10), expected)


@pytest.mark.parametrize("size", [(20, 28), (9, 4)])
def test_resizing_as_tensorflow_1_did(size):
    expected = tf.compat.v1.image.resize_bilinear(IMAGE, size)
    np.testing.assert_allclose(resize(tf.constant(IMAGE), *size, half_pixel=False), expected, atol=1e-5)


@pytest.mark.parametrize("half_pixel", [True, False])
@pytest.mark.parametrize("size", [(20, 28), (9, 4), (1, 1)])
def test_training_resizes_as_exports_do(size, half_pixel):
    with fusing():
        trained = resize(tf.constant(IMAGE), *size, half_pixel)
    np.testing.assert_allclose(trained, resize(tf.constant(IMAGE), *size, half_pixel), atol=1e-5)
