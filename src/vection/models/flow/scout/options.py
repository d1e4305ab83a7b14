"""The options of the flow network Scout: its layers' widths, and how many iterations it runs."""

from typing import Annotated, Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from vection.models.flow.scout.pyramid import LEVELS
from vection.params.section import ADJUSTABLE, Section

Updates = Annotated[tuple[NonNegativeInt, ...], Field(min_length=LEVELS - 1, max_length=LEVELS), ADJUSTABLE]
TRAINING_REVIEWS = 2
"""In training, the search runs before this many of the finest levels."""


class ScoutOptions(Section):
    """The options under `model.scout` in params.yaml."""

    width: PositiveInt = Field(48, description="Channels of the update block")
    search_width: int = Field(64, ge=2, description="Channels of the search's encoder")
    updates: Updates = Field(
        (1, 3, 2, 2), description="Updates at four or five levels when predicting, finest first"
    )
    training_updates: Updates = Field((1, 2, 2, 0), description="The same when training")
    fine_levels: Annotated[int, ADJUSTABLE] = Field(
        0, ge=0, lt=LEVELS, description="This many finest levels get their own copy of the block, `fine`"
    )
    reviews: Annotated[int, ADJUSTABLE] = Field(
        TRAINING_REVIEWS,
        ge=0,
        le=LEVELS,
        description="When predicting, the search runs before this many finest levels",
    )
    second_search: Annotated[bool, ADJUSTABLE] = Field(
        False,
        description="When predicting, run the wide search again before the two finest levels and the refiner",
    )
    refinements: Annotated[PositiveInt, ADJUSTABLE] = Field(
        1, description="The refiner's passes when predicting"
    )
    epipolar: Annotated[bool, ADJUSTABLE] = Field(
        False, description="Match along rows only, for rectified stereo pairs"
    )

    @model_validator(mode="after")
    def _uses_both_blocks(self) -> Self:
        """Raise an error unless there are flow updates both within the `fineLevels` and at coarser levels.

        Each of the two has its own layers, which would otherwise never run. Without `fineLevels`, there is
        nothing to check.
        """
        split = self.fine_levels
        if split and not (any(self.updates[:split]) and any(self.updates[split:])):
            raise ValueError(
                "must have updates both within its fineLevels and beyond them, or a block never runs"
            )
        return self

    def when_training(self) -> Self:
        """Return a copy of these options with the iteration counts that are used during training."""
        plain = {"reviews": TRAINING_REVIEWS, "second_search": False, "refinements": 1}
        return self.model_copy(update={"updates": self.training_updates} | plain)
