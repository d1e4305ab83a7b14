"""Scout's forward pass: updates from coarse to fine, a search before the finest levels, and the refiner."""

from dataclasses import dataclass

import keras
import tensorflow as tf
from tensorflow import Tensor

from vection.models.flow.base import FlowNetwork
from vection.models.flow.compact import MEMORY_CHANNELS, Compact, CompactOptions, conv
from vection.models.flow.scout import supervision
from vection.models.flow.scout.options import TRAINING_REVIEWS, ScoutOptions
from vection.models.flow.scout.pyramid import build_pyramid
from vection.models.flow.scout.refiner import Refiner
from vection.models.flow.scout.search import Rematch, Search
from vection.models.flow.uncertainty import (
    flow_and_error,
    flow_and_log_error,
    keep_to_rows,
    outputs_of,
    with_error,
)
from vection.models.ops.resizing import average_pool, resize, resize_flow
from vection.models.ops.tensors import size_of, to_float32

FAST_SCALE = 0.495
"""The fraction of the height and width at which `fast` works."""
_FIRST_ESTIMATE = [0.0, 0.0, 2.0]
"""No motion, with an expected error of two pixels of the coarsest level."""


@dataclass(frozen=True)
class _Pass:
    """The results of a forward pass: every estimate from coarse to fine, and every run of the search."""

    estimates: list[Tensor]
    rematches: list[Rematch]

    def flows(self) -> list[Tensor]:
        """Return the flow of each estimate, without its error."""
        return [flow_and_error(estimate)[0] for estimate in self.estimates]


def _block_layers(width: int) -> tuple[Compact, keras.Layer, keras.Layer]:
    """Create an update block, and the two layers by which Scout extends it.

    Returns:
        The block; `recall`, which shows it the current estimate; and `doubt`, which predicts its error.
    """
    recall = conv(MEMORY_CHANNELS, 1, activation=None, kernel_initializer="zeros")
    doubt = conv(1, 1, activation=None, kernel_initializer="zeros")
    return Compact(CompactOptions(width=width)), recall, doubt


class _Fine(keras.layers.Layer):
    """A second update block, for the finest levels only.

    It can learn one camera's scenes while the first block goes on finding any large motion.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.block, self.recall, self.doubt = _block_layers(width)
        self.built = True


@keras.saving.register_keras_serializable("vection")
class Scout(FlowNetwork):
    """The default run's flow network: the compact block with a wide search, a refiner and a confidence."""

    Options = ScoutOptions
    options: ScoutOptions

    def create_layers(self) -> None:
        """Create the update block, the search, the refiner and, with `fineLevels`, a second block."""
        self.block, self.recall, self.doubt = _block_layers(self.options.width)
        self.search = Search(self.options.search_width)
        self.refiner = Refiner()
        if self.options.fine_levels:
            self.fine = _Fine(self.options.width)

    def parts(self) -> dict[str, Compact]:
        """Return the update block as the part that a `compact` checkpoint can start."""
        return {"compact": self.block}

    def starts_as(self, name: str) -> str:
        """Name the first block's weight, from which the fine block's weight `name` is copied at the start."""
        return name.removeprefix("fine.")

    def facts(self) -> dict[str, float]:
        """Tell the model card at which fraction of the frames' size the `fast` option works."""
        return {"fastScale": FAST_SCALE}

    def call(self, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        """Predict `flow` and `confidence` from the inputs `frame1` and `frame2`."""
        frame1, frame2 = inputs["frame1"], inputs["frame2"]
        result = self._run(frame1, frame2, self.options)
        return outputs_of(result.estimates[-1], frame1, frame2)

    def flow(self, frame1: Tensor, frame2: Tensor) -> Tensor:
        """Predict the flow at the frames' size, without its confidence."""
        return self.call({"frame1": frame1, "frame2": frame2})["flow"]

    def estimates(self, frame1: Tensor, frame2: Tensor, training: bool = False) -> list[Tensor]:
        """Return the flow after each of training's updates, and last the refined flow at full size."""
        return self._run(frame1, frame2, self.options.when_training()).flows()

    def supervised(
        self, frame1: Tensor, frame2: Tensor, truth: Tensor, training: bool = False
    ) -> tuple[list[Tensor], dict[str, Tensor]]:
        """Return the flows of `estimates`, and loss terms for the confidence and the search."""
        result = self._run(frame1, frame2, self.options.when_training())
        return result.flows(), supervision.terms(result.estimates, result.rematches, truth)

    def _run(self, frame1: Tensor, frame2: Tensor, plan: ScoutOptions) -> _Pass:
        """Run the whole network on a pair of frames, with the updates, searches and refinements of `plan`."""
        pyramid = build_pyramid(frame1, frame2)
        survey = self.search.survey(pyramid.search)
        levels = pyramid.levels[: len(plan.updates)]
        estimate = 0 * tf.split(levels[-1], 2)[0] + _FIRST_ESTIMATE
        estimates: list[Tensor] = []
        rematches: list[Rematch] = []

        def search(estimate: Tensor, match_anew: bool = False) -> Tensor:
            earlier = rematches[-1] if rematches and not match_anew else None
            estimate, rematch = self.search.rematch(estimate, survey, earlier, plan.epipolar)
            rematches.append(rematch)
            return estimate

        for level, frames in reversed(list(enumerate(levels))):
            if not plan.updates[level]:
                continue
            estimate = tf.stop_gradient(resize_flow(estimate, *size_of(frames)))
            if level < plan.reviews:
                # The coarsest search's matches are around no motion, so they cannot follow a fast one.
                estimate = search(estimate, match_anew=plan.second_search and level == TRAINING_REVIEWS - 1)
            estimates += self._update_level(estimate, frames, level, plan)
            estimate = estimates[-1]

        if plan.second_search:
            estimate = search(estimate)
        for _ in range(plan.refinements):
            estimate = self.refiner.refine(keep_to_rows(estimate, plan.epipolar), pyramid)
        height, width = size_of(frame1)
        estimates.append(keep_to_rows(estimate[:, :height, :width], plan.epipolar))
        return _Pass(estimates, rematches)

    def _update_level(self, estimate: Tensor, frames: Tensor, level: int, plan: ScoutOptions) -> list[Tensor]:
        """Update an estimate as often as `plan` says for this level, and return the result of each update."""
        layers = self.fine if level < plan.fine_levels else self
        update = layers.block.updater(frames)
        estimates = []
        for _ in range(plan.updates[level]):
            flow, log_error = flow_and_log_error(keep_to_rows(estimate, plan.epipolar))
            memory = layers.recall(average_pool(tf.concat([tf.tanh(flow / 4), log_error / 2], -1)))
            flow, hidden = update(flow, memory)
            estimate = with_error(flow, resize(to_float32(layers.doubt(hidden)), *size_of(frames)))
            estimates.append(estimate)
        return estimates
