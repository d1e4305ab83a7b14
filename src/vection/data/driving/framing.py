"""How a camera image of any size becomes a driving model's input."""

from typing import Annotated, Any, Self

import cv2
import numpy as np
from PIL import Image
from pydantic import Field, model_validator

from vection.params.section import ADJUSTABLE, Section, Share, Size


class InputFraming(Section):
    crop: Annotated[tuple[Share, Share], ADJUSTABLE] = Field(
        (0, 0), description="Shares to cut from the top and the bottom"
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
        if sum(self.crop) > 0.9:
            raise ValueError("must not crop more than 0.9 of the image")
        return self

    def rows(self, height: Any, framed: Any = 0) -> slice:
        """The rows that the crop leaves. `framed` is 1 for an image of `size`. Both may be tensors."""
        top, bottom = (
            height * round(1000 * share) // 1000 * (1 - framed * int(self.keep_framed)) for share in self.crop
        )
        return slice(top, height - bottom)

    def apply(self, image: np.ndarray) -> np.ndarray:
        """Frame one training image: [height, width, 3], uint8."""
        image = image[self.rows(len(image), image.shape[:2] == self.size)]
        if self.antialias:
            return np.asarray(Image.fromarray(image).resize(self.size[::-1], Image.Resampling.BILINEAR))
        return cv2.resize(image, self.size[::-1], interpolation=cv2.INTER_LINEAR)
