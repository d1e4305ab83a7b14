"""Each workaround for a converter gives what the plain operator that it replaces would."""

import numpy as np
import pytest
import tensorflow as tf

from vection.models.ops import portable


def random(*shape):
    return tf.constant(np.random.default_rng(0).standard_normal(shape, np.float32))


def test_depth_to_space():
    x = random(2, 3, 5, 8)
    np.testing.assert_array_equal(portable.depth_to_space(x), tf.nn.depth_to_space(x, 2))


def test_sum_over_cells():
    x = random(2, 3 * 5, 4)
    np.testing.assert_allclose(portable.sum_over_cells(x, 2, 3, 5), np.sum(x, 1), atol=1e-5)


def test_not_constant_leaves_the_values_alone():
    x = random(2, 3, 5, 2)
    np.testing.assert_array_equal(portable.not_constant(x, random(2, 3, 5, 4)), x)


@pytest.mark.parametrize(("channels", "parts"), [(3, [3]), (8, [8]), (10, [8, 2])])
def test_a_convolution_in_parts_equals_the_whole_one(channels, parts):
    inputs, kernel = random(2, 5, 7, channels), random(3, 3, channels, 2)
    seen = []

    def convolve(inputs, kernel):
        seen.append(inputs.shape[-1])
        return tf.nn.conv2d(inputs, kernel, 1, "SAME")

    found = portable.convolve_in_parts(convolve, inputs, kernel)
    assert seen == parts
    np.testing.assert_allclose(found, convolve(inputs, kernel), atol=1e-4)


@pytest.mark.parametrize("as_given", [int, tf.constant])
@pytest.mark.parametrize(("height", "expected"), [(1, 7), (10, 7), (11, 8), (21, 9), (1000, 9)])
def test_a_table_is_read_at_the_first_area_that_holds_the_image(as_given, height, expected):
    table, areas = np.int32([7, 8, 9]), np.int32([100, 200, 400])
    assert int(portable.look_up_by_area(table, areas, as_given(height), as_given(10))) == expected
