"""Correcting a disparity with a cost volume along the rows, at half size.

A flow network must look everywhere, so it looks coarsely: it misses thin objects, and erodes edges. In a
rectified pair a pixel's match can only be on its own row, and a whole row is cheap to search.
"""

from dataclasses import dataclass

import keras
import numpy as np
import tensorflow as tf
from tensorflow import Tensor

from vection.models.flow.compact import conv
from vection.models.flow.scout import dilated
from vection.models.flow.targets import interpolation_weights
from vection.models.loss import Terms, masked_mean
from vection.models.ops.correlation import correlate_leftward, l2_normalise
from vection.models.ops.portable import multiply_by_table
from vection.models.ops.resizing import average_pool, box_filter, normalise_contrast, pad_to_even, resize
from vection.models.ops.tensors import dot, size_of, to_float32
from vection.models.ops.truth import downsample_truth
from vection.models.ops.warping import warp
from vection.models.sceneflow.base import leftward

_WINDOWS = ((5, 5), (13, 3))
"""The rows and columns of the windows over which costs are averaged. The tall one finds poles."""
_REACHES = (2, 5)
"""In half-size pixels: how far a pixel may look for a nearer or a farther surface to join."""
_IS_GIVEN = np.eye(1 + len(_WINDOWS) + 2 * len(_REACHES), dtype=np.float32)[0]
"""1 for the first candidate, the given disparity. The others are each window's match, and those surfaces."""

_SHARPNESS = 20
"""A match's logit is this times the cosine of the two pixels' features."""
_KEEP_LOGIT = 3
"""Added to the given disparity's logit, so that an untrained search keeps it."""
_CHOICE_SHARPENING = 3
"""The logits are multiplied by this to choose, since halfway between two surfaces is right for neither."""
_LEARNING_GAIN = 5.0
"""How many times faster the search's kernels learn than other layers. See `_fast_learning`."""

_MISTAKE_BONUS = 2
"""The most extra weight in the loss for a pixel whose given disparity is wrong, since those are few."""
_MISTAKE_SIZE = 1.5
"""In half-size pixels: about the error from which a given disparity counts as wrong."""
_MIN_PROBABILITY = 1e-2
"""Added before a logarithm, so that the loss gives up on occluded pixels, which have no match."""
_MATCHING_WEIGHT = 0.3
"""The weight of the term `rowMatching`, where that of `rowChoice` is 1."""
_KEEP_MARGIN = 0.3
"""In half-size pixels: how much nearer the truth another candidate must be, to beat the given one."""
_MAX_ERROR = 4
"""In half-size pixels. Candidates that are further from the truth count as equally wrong."""
_ERROR_SHARPNESS = 6
"""The logit that a candidate loses for each pixel of error, in the choice that the search is taught."""


@dataclass(frozen=True)
class RowMatch:
    """A disparity that was corrected by searching along image rows, with the details that its loss needs.

    All but `disparity` are at half size, and in half-size pixels.

    Attributes:
        disparity: [batch, height, width, 1], the corrected disparity.
        probabilities: for each window, a channel for each disparity, from the greatest down to 0.
        candidates: a channel for each disparity among which a pixel chose.
        logits: a channel for each candidate.
    """

    disparity: Tensor
    probabilities: list[Tensor]
    candidates: Tensor
    logits: Tensor


class RowSearch(keras.layers.Layer):
    """The layers that correct a disparity by searching each row, up to `max_disparity` full-size pixels.

    Before training, they keep the disparity that they are given.
    """

    def __init__(self, max_disparity: int) -> None:
        super().__init__(autocast=False)
        self.built = True
        self.disparities = np.arange(max_disparity // 2, dtype=np.float32)[::-1]
        self.features = _fast_learning(conv(16, 4, 2), conv(12, 1, activation=None))
        self.judge = _fast_learning(
            conv(24, 1), conv(24), dilated.Conv2D(24), conv(24), conv(len(_IS_GIVEN), 1, activation=None)
        )
        self.judge.layers[-1].kernel_initializer = keras.initializers.Zeros()

    def rematch(self, left: Tensor, right: Tensor, disparity: Tensor) -> RowMatch:
        """Correct a disparity map by choosing among candidates at each pixel.

        They are the given disparity, the best matches along the row, and the disparities of nearby surfaces.

        Args:
            left: [batch, height, width, 3], RGB, 0 to 255.
            right: the right view of the same rectified pair.
            disparity: [batch, height, width, 1], in pixels of the left view.
        """
        frames = pad_to_even(to_float32(tf.concat([left, right], 0)) / 255)
        features = self.features(tf.concat([normalise_contrast(frames), 2 * frames - 1], -1))
        first, second = tf.split(l2_normalise(to_float32(features)), 2)
        costs = _SHARPNESS * correlate_leftward(first, second, len(self.disparities))
        probabilities = [tf.nn.softmax(tf.nn.avg_pool2d(costs, window, 1, "SAME")) for window in _WINDOWS]
        peaks = [self._peak(tf.stop_gradient(distribution)) for distribution in probabilities]
        matches, uncertainties = zip(*peaks, strict=True)

        given = pad_to_even(tf.stop_gradient(disparity))
        given_at_half = average_pool(given) / 2
        candidates = [given_at_half, *matches, *_nearby_surfaces(given_at_half)]
        cues = _cues(candidates, first, second, average_pool(tf.split(frames, 2)[0]))
        logits = to_float32(self.judge(tf.concat([*cues, *uncertainties], -1))) + _KEEP_LOGIT * _IS_GIVEN

        kept, weights = tf.split(tf.nn.softmax(_CHOICE_SHARPENING * logits), [1, len(_IS_GIVEN) - 1], -1)
        taken = 2 * dot(weights, tf.concat(candidates[1:], -1))  # In full-size pixels.
        # The fraction that is kept comes from the full-size disparity, which has more detail.
        kept, taken = tf.split(resize(tf.concat([kept, taken], -1), *size_of(given)), 2, -1)
        height, width = size_of(left)
        corrected = (kept * given + taken)[:, :height, :width]
        return RowMatch(corrected, probabilities, tf.concat(candidates, -1), logits)

    def terms(self, match: RowMatch, truth: Tensor) -> Terms:
        """Compute the two loss terms that train the disparity search, each of the shape [batch].

        They are called `rowMatching` and `rowChoice`. They are the cross-entropies with the true match and
        with the candidate that is nearest to it. `truth` is the full-size disparity, [batch, height, width,
        1], NaN where unknown.
        """
        # The truth is sampled, since an average would invent a surface at every object's edge.
        target, known = downsample_truth(truth[:, ::2, ::2] / 2, *match.logits.shape[1:3])
        errors = tf.abs(match.candidates - target)
        weight = known * (1 + _MISTAKE_BONUS * tf.tanh(errors[..., :1] / _MISTAKE_SIZE) ** 2)

        around_truth = interpolation_weights(self.disparities - target)
        of_truth = [dot(around_truth, distribution) for distribution in match.probabilities]
        matching = -tf.add_n([tf.math.log(probability + _MIN_PROBABILITY) for probability in of_truth])

        costs = tf.minimum(errors, _MAX_ERROR) - _KEEP_MARGIN * _IS_GIVEN
        choice = -dot(tf.nn.softmax(-_ERROR_SHARPNESS * costs), tf.nn.log_softmax(match.logits))
        return {
            "rowMatching": _MATCHING_WEIGHT * masked_mean(matching, weight),
            "rowChoice": masked_mean(choice, weight),
        }

    def _peak(self, probabilities: Tensor) -> tuple[Tensor, Tensor]:
        """Find each pixel's likeliest disparity, and two channels that say how clear that peak is.

        It is the mean under the fourth power of the probabilities, which does not jump as an argmax would.
        """
        powers = np.vander(self.disparities, 3, increasing=True).astype(np.float32)  # 1, d and d².
        sharpened = tf.square(tf.square(probabilities))
        total, first_moment, second_moment = tf.split(multiply_by_table(sharpened, powers), 3, -1)
        mean = first_moment / total
        variance = tf.nn.relu(second_moment / total - mean * mean)
        return mean, tf.concat([tf.math.log(total) / 4 + 1, tf.math.log(variance + 0.3) / 3], -1)


def _nearby_surfaces(disparity: Tensor) -> list[Tensor]:
    """Return the local maximum and minimum of a disparity map, for each window radius in `_REACHES`."""
    return [
        sign * tf.nn.max_pool2d(sign * disparity, 2 * reach + 1, 1, "SAME")
        for reach in _REACHES
        for sign in (1, -1)
    ]


def _fast_learning(*layers: keras.layers.Conv2D) -> keras.Sequential:
    """Stack convolutions so that they train as if they had a higher learning rate.

    Each gets a smaller kernel and a larger input, by the same factor. They need this because they start
    untrained, beside trained layers that a high rate would spoil.
    """
    for layer in layers:
        variance = _LEARNING_GAIN**-2
        layer.kernel_initializer = keras.initializers.VarianceScaling(variance, "fan_avg", "uniform")
    stack = []
    for layer in layers:
        stack += [keras.layers.Rescaling(_LEARNING_GAIN), layer]
    return keras.Sequential(stack)


def _cues(candidates: list[Tensor], first: Tensor, second: Tensor, colour: Tensor) -> list[Tensor]:
    """Build the input channels from which a network chooses among candidate disparities.

    They say how well each candidate matches, how the candidates differ, and where the image has edges.
    `first` and `second` are the two views' features, and `colour` is the left view, all at half size.
    """
    given, square_match, tall_match, *_ = candidates
    first = tf.stop_gradient(first)
    second = tf.stop_gradient(second)
    gaps = tf.concat(candidates[1:], -1) - given
    return [
        *(3 * dot(first, warp(second, leftward(candidate))) - 2 for candidate in candidates),
        tf.tanh(gaps),
        tf.tanh(gaps / 6),
        tf.tanh(tf.abs(square_match - tall_match)),
        tf.tanh(8 * (colour - box_filter(colour, 5))),
        2 * colour - 1,
    ]
