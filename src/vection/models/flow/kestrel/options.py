"""Kestrel's options: its widths, and how much work it does on each pair."""

from typing import Annotated

from pydantic import Field, PositiveInt

from vection.params.section import ADJUSTABLE, Section

MAX_MINORITY_WEIGHT = 16
"""The most weight that any cell gets in the loss, so that single cells do not dominate it."""

Width = Annotated[int, Field(ge=8, multiple_of=8)]
Updates = Annotated[tuple[PositiveInt, PositiveInt, PositiveInt, PositiveInt], ADJUSTABLE]
Weight = Annotated[float, Field(ge=1, le=MAX_MINORITY_WEIGHT)]
MinorityWeights = Annotated[tuple[Weight, Weight, Weight, Weight], ADJUSTABLE]


class KestrelOptions(Section):
    """The options under `model.kestrel` in params.yaml."""

    widths: tuple[Width, Width, Width] = Field(
        (32, 64, 96), description="Channels of the fine, the middle and the coarse block"
    )
    updates: Updates = Field((1, 1, 2, 2), description="Updates per level when predicting, finest first")
    training_updates: Updates = Field((1, 1, 2, 3), description="The same when training")
    minority_weights: MinorityWeights = Field(
        (16, 16, 10, 3),
        description="The most weight that the loss gives a cell of a small or thin object, at each level, "
        "finest first. At a coarse level, a high one makes false matches spread",
    )
    epipolar: Annotated[bool, ADJUSTABLE] = Field(
        False, description="Match along rows only, for rectified stereo pairs"
    )
