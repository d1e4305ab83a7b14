"""The flow network Scout: coarse-to-fine updates, a wide search for matches, and a final refinement."""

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
    """The results of Scout's forward pass: its flow estimates, and the details of each search for matches.

    The estimates are ordered from coarse to fine.
    """

    estimates: list[Tensor]
    rematches: list[Rematch]

    def flows(self) -> list[Tensor]:
        """Return each estimate's two flow channels, without the channel that predicts its error."""
        return [flow_and_error(estimate)[0] for estimate in self.estimates]


def _block_layers(width: int) -> tuple[Compact, keras.Layer, keras.Layer]:
    """Create Scout's flow-update layers: a `Compact` network, and two 1×1 convolutions around it.

    Returns:
        The block; `recall`, which shows it the current estimate; and `doubt`, which predicts its error.
    """
    recall = conv(MEMORY_CHANNELS, 1, activation=None, kernel_initializer="zeros")
    doubt = conv(1, 1, activation=None, kernel_initializer="zeros")
    return Compact(CompactOptions(width=width)), recall, doubt


class _Fine(keras.layers.Layer):
    """A second set of Scout's flow-update layers, used only at the finest pyramid levels.

    It can learn one camera's scenes while the first set goes on finding any large motion.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.block, self.recall, self.doubt = _block_layers(width)
        self.built = True


@keras.saving.register_keras_serializable("vection")
class Scout(FlowNetwork):
    """The default optical flow network, which predicts flow and confidence from coarse to fine.

    It extends the `compact` model with a wide search for matches and a sub-pixel refinement.
    """

    Options = ScoutOptions
    options: ScoutOptions

    def create_layers(self) -> None:
        """Create Scout's layers: those that update the flow, search for matches, and refine the result.

        With `fineLevels`, the finest pyramid levels get update layers of their own.
        """
        self.block, self.recall, self.doubt = _block_layers(self.options.width)
        self.search = Search(self.options.search_width)
        self.refiner = Refiner()
        if self.options.fine_levels:
            self.fine = _Fine(self.options.width)

    def parts(self) -> dict[str, Compact]:
        """Return the sub-network of Scout that can be initialised from a `compact` model's checkpoint."""
        return {"compact": self.block}

    def starts_as(self, name: str) -> str:
        """Return the name of the checkpoint weight that initialises `name`, if the checkpoint lacks it.

        A weight of the finest levels' layers, `fine.X`, starts as a copy of the shared weight `X`.
        """
        return name.removeprefix("fine.")

    def facts(self) -> dict[str, float]:
        """Return Scout's entry for the model card: the factor by which `fast` mode scales the frames."""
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
        """Return the flow after each update that training runs, followed by the refined full-size flow."""
        return self._run(frame1, frame2, self.options.when_training()).flows()

    def supervised(
        self, frame1: Tensor, frame2: Tensor, truth: Tensor, training: bool = False
    ) -> tuple[list[Tensor], dict[str, Tensor]]:
        """Return Scout's flow estimates, and the loss terms that train its confidence and its matching."""
        result = self._run(frame1, frame2, self.options.when_training())
        return result.flows(), supervision.terms(result.estimates, result.rematches, truth)

    def _run(self, frame1: Tensor, frame2: Tensor, plan: ScoutOptions) -> _Pass:
        """Run Scout on a pair of frames, and return every intermediate estimate and search result.

        `plan` says how many updates, searches and refinements to run.
        """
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
        """Update a flow estimate at one pyramid level, and return the result of each update.

        `plan` says how many updates this level gets.
        """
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
