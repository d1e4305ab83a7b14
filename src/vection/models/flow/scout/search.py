"""Scout's search for matches over a wide window, which corrects wrong flow from coarser pyramid levels."""

from dataclasses import dataclass

import keras
import tensorflow as tf
from tensorflow import Tensor

from vection.models.flow import attention
from vection.models.flow.compact import conv
from vection.models.flow.scout import dilated
from vection.models.flow.scout.pyramid import SEARCH_STRIDE
from vection.models.flow.uncertainty import flow_and_log_error, length, with_error
from vection.models.ops.correlation import l2_normalise
from vection.models.ops.resizing import box_filter, normalise_contrast, resize, resize_flow
from vection.models.ops.tensors import dot, size_of, to_float32
from vection.models.ops.warping import in_frame, warp

_FEATURE_CHANNELS = 32
_AFFINITY_CHANNELS = 3 + 12  # The three controls of `affine_fill`, and an embedding.
_CONTEXT_CHANNELS = 13
_CUE_CHANNELS = 19  # Those of `_cues`, the error, and the match's uncertainty.

_PRIOR = (3.0, 0.0, 0.0, 0.0)
"""The candidates' logits before training: the current flow, the best match, the affine fit, and no motion."""
_CHOICE_SHARPENING = 2
"""The logits are multiplied by this to choose, since halfway between two motions is right for neither."""
_FILL_STRIDE = 3
"""The affine motion is fitted to one in so many rows and columns of the grid."""


@dataclass(frozen=True)
class Survey:
    """The features of a pair of frames that Scout uses to search for matches over a wide window.

    Each tensor is [batch, rows, columns, channels].

    Attributes:
        first: the first frame's features for matching, of unit length.
        second: the second frame's.
        affinity: what `affine_fill` needs to know about each cell of the first frame.
        context: features of what the first frame shows, for choosing among the candidates.
    """

    first: Tensor
    second: Tensor
    affinity: Tensor
    context: Tensor


@dataclass(frozen=True)
class Rematch:
    """The candidate flows that one of Scout's searches for matches considered, and its choice among them.

    They are at the search's own resolution, and are kept for the loss.

    Attributes:
        matches: of the wide window.
        candidates: the current flow, the best match, the affine fit, and no motion.
        logits: a channel for each candidate.
        estimate: the mixture of the candidates, and its error.
    """

    matches: attention.Matches
    candidates: list[Tensor]
    logits: Tensor
    estimate: Tensor


class Search(keras.layers.Layer):
    """The layers that match features over a wide window, and choose each cell's flow among candidates."""

    def __init__(self, width: int) -> None:
        super().__init__(autocast=False)
        self.built = True
        self.stem = keras.Sequential([conv(16), conv(width, 5, SEARCH_STRIDE), conv(width)])
        # The features have a small receptive field, or a small object's would mostly describe its background.
        self.features = keras.Sequential([conv(width, 1), conv(_FEATURE_CHANNELS, 1, activation=None)])
        self.surround = keras.Sequential([conv(width, 4, 2), conv(width), conv(4 * 16, 1)])
        self.describe = keras.Sequential(
            [conv(width, 1), conv(_AFFINITY_CHANNELS + _CONTEXT_CHANNELS, 1, activation=None)]
        )
        self.judge = keras.Sequential(
            [
                conv(48),
                conv(48),
                dilated.Conv2D(48),
                conv(len(_PRIOR) + 1, 1, activation=None, kernel_initializer="zeros"),
            ]
        )
        # With `reviews: 0`, no prediction would call it and so create its weights.
        self.judge.build((None, None, None, _CUE_CHANNELS + _CONTEXT_CHANNELS))

    def survey(self, frames: Tensor) -> Survey:
        """Compute the features of both frames that every later search for matches reuses.

        `frames` is `Pyramid.search`.
        """
        both = self.stem(tf.concat([normalise_contrast(frames), 4 * frames - 2], -1))
        first, second = tf.split(l2_normalise(to_float32(self.features(both))), 2)
        near = tf.split(both, 2)[0]
        far = tf.nn.depth_to_space(self.surround(near), 2)
        description = to_float32(self.describe(tf.concat([near, far], -1)))
        affinity, context = tf.split(description, [_AFFINITY_CHANNELS, _CONTEXT_CHANNELS], -1)
        return Survey(first, second, affinity, context)

    def rematch(
        self, estimate: Tensor, survey: Survey, earlier: Rematch | None, epipolar: bool
    ) -> tuple[Tensor, Rematch]:
        """Correct a flow estimate by choosing among four candidates at each cell of a coarse grid.

        They are the current flow, the best match in a wide window, an affine fit to other cells, and zero.

        Args:
            estimate: the flow and its error, at any size.
            survey: the encoded frames.
            earlier: a run whose matches are to be used again. With None, the frames are matched anew.
            epipolar: whether matches must stay on their row.

        Returns:
            The new estimate, at the size of the old one; and the details of this run.
        """
        flow, log_error = flow_and_log_error(resize_flow(estimate, *size_of(survey.first)))
        if earlier:
            matches = earlier.matches
        else:
            matches = attention.best_matches(survey.first, survey.second, flow, epipolar)
        filled = attention.affine_fill(flow, log_error, survey.affinity, _FILL_STRIDE)
        candidates = [flow, matches.flow, filled, 0 * flow]

        cues = _cues([tf.stop_gradient(candidate) for candidate in candidates], survey)
        outputs = self.judge(tf.concat([*cues, log_error / 2, matches.uncertainty, survey.context], -1))
        logits, error_change = tf.split(to_float32(outputs), [len(_PRIOR), 1], -1)
        logits += _PRIOR
        kept, *weights = tf.split(tf.nn.softmax(_CHOICE_SHARPENING * logits), len(_PRIOR), -1)
        taken = tf.add_n([weight * other for weight, other in zip(weights, candidates[1:], strict=True)])
        on_grid = with_error(kept * flow + taken, log_error + error_change)

        # The fraction that is kept comes from the original flow, which has more detail than the grid.
        size = size_of(estimate)
        taken_and_error = resize_flow(tf.concat([taken, on_grid[..., 2:]], -1), *size)
        kept_flow = resize(kept, *size) * estimate * [1.0, 1.0, 0.0]
        return taken_and_error + kept_flow, Rematch(matches, candidates, logits, on_grid)


def _cues(candidates: list[Tensor], survey: Survey) -> list[Tensor]:
    """Build the input channels from which a network chooses among candidate flows.

    They say how well each candidate matches, whether it stays in the frame, and how the candidates differ.
    """
    flow, match, fill, _ = candidates
    first = tf.stop_gradient(survey.first)
    second = tf.stop_gradient(survey.second)
    aligned = [warp(second, flow), warp(second, match), warp(second, fill), second]
    match_gap = match - flow
    fill_gap = fill - flow
    gaps = [match_gap, fill_gap, match - fill, flow, flow - box_filter(flow, 3), match - box_filter(match, 3)]
    return [
        *(4 * dot(first, features) - 2 for features in aligned),
        in_frame(flow),
        in_frame(fill),
        tf.math.log(tf.concat([length(gap) for gap in gaps], -1) + 0.3),
        tf.tanh(match_gap / 4),
        tf.tanh(fill_gap / 2),
    ]
