"""What Scout's options do to the pretrained weights."""

from functools import cache

import cv2
import numpy as np
import pytest
import skimage.data
import tensorflow as tf

from vection.checkpoints.archive import named_checkpoint, read_checkpoint
from vection.core.console import VectionError
from vection.models.building import build_model
from vection.models.cpu import copies_needed
from vection.models.weights import load_weights, start_from

from tests.support import params, picture

PRETRAINED = named_checkpoint(None, "pretrained", "scout")
FRAMES = [tf.constant(np.stack([picture(64, 96, right)] * copies_needed(1))) for right in (0, 5)]


@cache
def started(fine_levels):
    """Build a Scout with the pretrained weights, and return it with its options."""
    options = {"trainingUpdates": [1, 1, 1, 1], "fineLevels": fine_levels}
    model = build_model(params("scout", {"model.scout": options}))
    start_from(model, read_checkpoint(PRETRAINED), PRETRAINED)
    return model, model.options.model_dump()


def scout(**options):
    """Return a pretrained Scout with these options. Tests with the same `fineLevels` share one model."""
    model, usual = started(options.get("fineLevels", 0))
    model.options = model.Options(**usual | options)
    return model


@pytest.fixture
def student():
    """Yield a Scout with a fine block, whose weights the test may change."""
    model = scout(fineLevels=2)
    weights = model.get_weights()
    yield model
    model.set_weights(weights)


def error(right, **options):
    """Measure Scout's median error on a picture that moves `right` pixels."""
    first, second = (
        tf.constant(np.stack([picture(128, 192, shift)] * copies_needed(1))) for shift in (0, right)
    )
    return np.median(np.abs(scout(**options).flow(first, second)[..., 0] - right))


def test_a_second_search_finds_what_the_last_level_missed():
    shallow = {"updates": [1, 0, 0, 0], "reviews": 0}
    assert error(24, **shallow, secondSearch=True) < 2 < 10 < error(24, **shallow)


def test_each_refinement_comes_nearer():
    coarse = {"updates": [0, 0, 1, 0], "reviews": 0}
    assert error(3, **coarse, refinements=2) < 0.7 * error(3, **coarse)


def test_training_does_not_use_the_options_for_predicting():
    thorough = scout(reviews=4, secondSearch=True, refinements=2).estimates(*FRAMES)[-1]
    np.testing.assert_array_equal(thorough, scout().estimates(*FRAMES)[-1])


def test_a_fine_block_begins_with_the_pretrained_weights_flow():
    np.testing.assert_array_equal(scout(fineLevels=2).flow(*FRAMES), scout().flow(*FRAMES))


def test_a_fine_blocks_weights_change_only_the_fine_levels(student):
    before = student.estimates(*FRAMES)
    student.named_weights()["fine.block.head.bias"].assign_add(np.linspace(-1, 1, 120))
    same = [np.array_equal(a, b) for a, b in zip(before, student.estimates(*FRAMES), strict=True)]
    assert same == [True, True, False, False, False]  # Four levels, coarsest first, and the refiner.


def test_a_student_that_starts_another_keeps_its_own_fine_block(student):
    checkpoint = read_checkpoint(PRETRAINED)
    checkpoint.weights = {name: weight.numpy() for name, weight in student.named_weights().items()}
    checkpoint.weights["fine.doubt.bias"] = np.float32([7])
    start_from(student, checkpoint, PRETRAINED)
    assert student.named_weights()["fine.doubt.bias"].numpy() == [7]


def test_only_a_start_makes_copies(student):
    with pytest.raises(VectionError, match=r"lacks the weights fine\."):
        load_weights(
            student,
            read_checkpoint(PRETRAINED),
            PRETRAINED,
        )


@pytest.mark.parametrize("updates", [[1, 3, 0, 0], [0, 0, 2, 2]])
def test_a_block_that_would_never_run_is_refused(updates):
    with pytest.raises(VectionError, match="within its fineLevels and beyond"):
        build_model(params("scout", {"model.scout": {"fineLevels": 2, "updates": updates}}))


def test_a_fifth_level_finds_a_pan_that_four_miss():
    photograph = cv2.resize(skimage.data.stereo_motorcycle()[0], (928, 384))
    first, second = (
        tf.constant(np.stack([photograph[:, left:][:, :768]] * copies_needed(1))) for left in (0, 160)
    )
    four, five = (
        np.abs(scout(updates=updates).flow(first, second)[:, :, 160:, 0] + 160).mean()
        for updates in ([1, 2, 2, 2], [1, 2, 2, 3, 3])
    )
    assert five < 2 < 20 < four
