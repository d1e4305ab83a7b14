"""A driving model's graph crops and resizes images as its training did."""

import numpy as np
import pytest
import tensorflow as tf

from vection.models.driving.framing import Framing

FRAMING = Framing(crop=(0.25, 0.1), size=(22, 50), keepFramed=True, antialias=True)
ANY_SIZE = tf.function(
    FRAMING.apply_in_graph, [tf.TensorSpec([None, None, None, 3], "uint8")], autograph=False
)


def noise(height, width):
    return np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8)


@pytest.mark.parametrize("size", [(150, 200), (97, 131), (22, 77), (40, 50), (16, 19), (1, 1)])
def test_the_graph_crops_and_resizes_as_pillow_does(size):
    image = noise(*size)
    for framed in (ANY_SIZE(image[None]), FRAMING.apply_in_graph(tf.constant(image[None]))):
        gap = np.abs(framed[0] - FRAMING.apply(image))
        assert gap.max() <= 1 and gap.mean() < 0.05  # A tie may be rounded either way.


def test_only_an_image_of_the_final_size_escapes_the_crop():
    image = noise(22, 50)
    for framed in (FRAMING.apply(image), ANY_SIZE(image[None])[0], FRAMING.apply_in_graph(image[None])[0]):
        np.testing.assert_array_equal(framed, image)
    for framing, other in (
        (FRAMING, noise(22, 51)),
        (FRAMING.model_copy(update={"keep_framed": False}), image),
    ):
        uncropped = framing.model_copy(update={"crop": (0, 0)})
        np.testing.assert_array_equal(framing.apply(other), uncropped.apply(other[5:20]))
