"""Cropping and resizing a camera image of any size into a driving model's input."""

from typing import Annotated, Any, Self

import cv2
import numpy as np
from PIL import Image
from pydantic import Field, model_validator

from vection.params.section import ADJUSTABLE, Section, Size, UnitInterval

MAX_CROP = 0.9
"""The greatest fraction of an image's height that may be cut away."""


class InputFraming(Section):
    """The options that say how a driving model crops and resizes its camera image."""

    crop: Annotated[tuple[UnitInterval, UnitInterval], ADJUSTABLE] = Field(
        (0, 0), description="Fractions of the height to cut from the top and the bottom"
    )
    size: Annotated[Size, ADJUSTABLE] = Field(
        (88, 200), description="Height and width to which the rest is resized"
    )
    keep_framed: Annotated[bool, ADJUSTABLE] = Field(
        False, description="Do not crop an image that already has `size`, as those of CARLA's dataset do"
    )
    antialias: Annotated[bool, ADJUSTABLE] = Field(
        False, description="Shrink by averaging, as Pillow's bilinear filter does"
    )

    @model_validator(mode="after")
    def _leaves_something(self) -> Self:
        """Refuse a crop that leaves almost nothing of the image."""
        if sum(self.crop) > MAX_CROP:
            raise ValueError(f"must not crop more than {MAX_CROP} of the image")
        return self

    def rows(self, height: Any, framed: Any = 0) -> slice:
        """Return the rows of an image that the crop keeps.

        It uses only integer arithmetic, so that the arguments may be tensors, and an export crops exactly
        as training did.

        Args:
            height: the image's number of rows.
            framed: 1 if the image already has `size`, and otherwise 0.
        """
        is_cropped = 1 - framed * int(self.keep_framed)
        top, bottom = (height * round(1000 * fraction) // 1000 * is_cropped for fraction in self.crop)
        return slice(top, height - bottom)

    def apply(self, image: np.ndarray) -> np.ndarray:
        """Crop one training image, [height, width, 3] uint8, and resize it to `size`."""
        image = image[self.rows(len(image), image.shape[:2] == self.size)]
        if self.antialias:
            return np.asarray(Image.fromarray(image).resize(self.size[::-1], Image.Resampling.BILINEAR))
        return cv2.resize(image, self.size[::-1], interpolation=cv2.INTER_LINEAR)
