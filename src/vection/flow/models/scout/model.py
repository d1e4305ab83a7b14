"""Scout's forward pass, from coarse to fine."""

from dataclasses import dataclass
from typing import Annotated, Self

import keras
import numpy as np
import tensorflow as tf
from pydantic import Field, NonNegativeInt, PositiveInt, model_validator
from tensorflow import Tensor

from vection.flow.models.base import FlowNetwork
from vection.flow.models.compact import Compact, CompactOptions, conv
from vection.flow.models.scout import supervision
from vection.flow.models.scout.belief import believe, confidence, flow_and_error, flow_and_log_error
from vection.flow.models.scout.pyramid import LEVELS, build_pyramid
from vection.flow.models.scout.refiner import Refiner
from vection.flow.models.scout.search import Search, Verdict
from vection.ops.resizing import average_pool, resize, resize_flow, size_of, to_float32
from vection.params.section import ADJUSTABLE, Section

Updates = Annotated[tuple[NonNegativeInt, ...], Field(min_length=LEVELS, max_length=LEVELS), ADJUSTABLE]
FAST_SCALE = 0.495
"""The share of the height and width at which `fast` works. docs/benchmarks.md says how it was chosen."""
_TRAINING_REVIEWS = 2


class ScoutOptions(Section):
    width: PositiveInt = Field(48, description="Channels of the update block")
    search_width: int = Field(64, ge=2, description="Channels of the search's encoder")
    updates: Updates = Field((1, 3, 2, 2), description="Updates per level when predicting, finest first")
    training_updates: Updates = Field((1, 2, 2, 0), description="The same when training")
    fine_levels: Annotated[int, ADJUSTABLE] = Field(
        0, ge=0, lt=LEVELS, description="This many finest levels get their own copy of the block, `fine`"
    )
    reviews: Annotated[int, ADJUSTABLE] = Field(
        _TRAINING_REVIEWS,
        ge=0,
        le=LEVELS,
        description="When predicting, the search runs before this many finest levels",
    )
    epipolar: Annotated[bool, ADJUSTABLE] = Field(
        False, description="Match along rows only, for rectified stereo pairs"
    )

    @model_validator(mode="after")
    def _uses_both_blocks(self) -> Self:
        split = self.fine_levels
        if split and not (any(self.updates[:split]) and any(self.updates[split:])):
            raise ValueError("must have updates both within its fineLevels and beyond them")
        return self


@dataclass(frozen=True)
class _Pass:
    beliefs: list[Tensor]
    verdicts: list[Verdict]

    @property
    def flows(self) -> list[Tensor]:
        return [flow_and_error(belief)[0] for belief in self.beliefs]


def _block_layers(width: int) -> tuple[Compact, keras.Layer, keras.Layer]:
    """The update block, what it recalls of the belief so far, and the error that it expects."""
    recall, doubt = (conv(channels, 1, activation=None, kernel_initializer="zeros") for channels in (16, 1))
    return Compact(CompactOptions(width=width)), recall, doubt


class _Fine(keras.layers.Layer):
    """A second block, which can learn a camera's scenes while the first goes on finding any large motion."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.block, self.recall, self.doubt = _block_layers(width)
        self.built = True


@keras.saving.register_keras_serializable("vection")
class Scout(FlowNetwork):
    Options = ScoutOptions
    options: ScoutOptions

    def create_layers(self) -> None:
        self.block, self.recall, self.doubt = _block_layers(self.options.width)
        self.search = Search(self.options.search_width)
        self.refiner = Refiner()
        if self.options.fine_levels:
            self.fine = _Fine(self.options.width)
        self.built = True  # Its layers are built by their first call.

    def parts(self) -> dict[str, Compact]:
        return {"compact": self.block}

    def starts_as(self, name: str) -> str:
        return name.removeprefix("fine.")

    def facts(self) -> dict[str, float]:
        return {"fastScale": FAST_SCALE}

    def call(self, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        frame1, frame2 = inputs["frame1"], inputs["frame2"]
        found = self._run(frame1, frame2, self.options.updates, self.options.reviews)
        flow, error = flow_and_error(found.beliefs[-1])
        # Any motion explains two equal frames that are flat or repeat. None is the only fair answer.
        change = tf.reduce_max(tf.abs(to_float32(frame1) - to_float32(frame2)), [1, 2, 3], keepdims=True)
        return {"flow": flow * tf.minimum(change, 1), "confidence": confidence(error)}

    def flow(self, frame1: Tensor, frame2: Tensor) -> Tensor:
        return self.call({"frame1": frame1, "frame2": frame2})["flow"]

    def estimates(self, frame1: Tensor, frame2: Tensor, training: bool = False) -> list[Tensor]:
        return self._run(frame1, frame2, self.options.training_updates).flows

    def supervised(
        self, frame1: Tensor, frame2: Tensor, truth: Tensor, training: bool = False
    ) -> tuple[list[Tensor], dict[str, Tensor]]:
        found = self._run(frame1, frame2, self.options.training_updates)
        return found.flows, supervision.terms(found.beliefs, found.verdicts, truth)

    def _run(
        self, frame1: Tensor, frame2: Tensor, updates: tuple[int, ...], reviews: int = _TRAINING_REVIEWS
    ) -> _Pass:
        pyramid = build_pyramid(frame1, frame2)
        survey = self.search.survey(pyramid.search)
        freedom = np.array([1, not self.options.epipolar, 1], np.float32)
        belief = 0 * tf.split(pyramid.levels[-1], 2)[0] + [0.0, 0.0, 2.0]
        beliefs: list[Tensor] = []
        verdicts: list[Verdict] = []
        for level, frames in reversed(list(enumerate(pyramid.levels))):
            if not updates[level]:
                continue
            belief = tf.stop_gradient(resize_flow(belief, *size_of(frames)))
            if level < reviews:
                belief, verdict = self.search.review(
                    belief, survey, verdicts[-1] if verdicts else None, self.options.epipolar
                )
                verdicts.append(verdict)
            own = self.fine if level < self.options.fine_levels else self
            update = own.block.updater(frames)
            for _ in range(updates[level]):
                flow, log_error = flow_and_log_error(belief * freedom if self.options.epipolar else belief)
                memory = own.recall(average_pool(tf.concat([tf.tanh(flow / 4), log_error / 2], -1)))
                flow, hidden = update(flow, memory)
                belief = believe(flow, resize(to_float32(own.doubt(hidden)), *size_of(frames)))
                beliefs.append(belief)

        height, width = size_of(frame1)
        belief = self.refiner.refine(belief * freedom if self.options.epipolar else belief, pyramid)
        belief = belief[:, :height, :width]
        return _Pass([*beliefs, belief * freedom if self.options.epipolar else belief], verdicts)
