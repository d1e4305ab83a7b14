"""Maps of where a prediction is wrong, and the scale on which to draw them."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vection.core.tasks import Arrays
from vection.geometry.image.warping import sample_at
from vection.metrics.flow.colour import heat

LEAST_LIMIT = {"px": 1, "grey levels": 50}
"""The brightest colour stands for at least this, so that a good prediction looks dark."""
SHOWN_PERCENTILE = 98
"""The colours reach this percentile of the errors. A few wild pixels would leave all others black."""


@dataclass(frozen=True)
class ErrorMap:
    """The size of the error at each pixel: [height, width], in `unit`, and NaN where it is unknown."""

    values: np.ndarray
    unit: str

    @cached_property
    def limit(self) -> float:
        """The error that gets the brightest colour, rounded up to one digit."""
        known = self.values[np.isfinite(self.values)]
        high = max(LEAST_LIMIT[self.unit], np.percentile(known, SHOWN_PERCENTILE) if known.size else 0)
        digit = 10 ** math.floor(math.log10(high))
        return math.ceil(high / digit) * digit

    def scale(self, limit: float | None = None) -> str:
        """Say what the brightest colour of `picture` stands for, such as `20 px`."""
        return f"{limit or self.limit:g} {self.unit}"

    def picture(self, limit: float | None = None) -> np.ndarray:
        """Draw the map in RGB, from 0 to `limit` or else to its own limit."""
        return heat(self.values, limit or self.limit)


def error_maps(task: str, sample: Arrays, prediction: Arrays) -> dict[str, ErrorMap]:
    """Map a prediction's errors, by their captions. A driving sample has no map."""
    if task == "flow" and "flow" not in sample:
        difference = np.abs(sample_at(sample["frame2"], prediction["flow"]) - sample["frame1"]).mean(-1)
        return {"photometric error": ErrorMap(difference, "grey levels")}
    captions = {
        "flow": {"flow": "error"},
        "sceneflow": {name: f"{name} error" for name in ("disparity1", "disparity2", "flow")},
    }
    return {
        caption: ErrorMap(np.linalg.norm(np.atleast_3d(prediction[name] - sample[name]), axis=-1), "px")
        for name, caption in captions.get(task, {}).items()
        if name in sample
    }
