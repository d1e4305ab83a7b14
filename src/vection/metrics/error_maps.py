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
        """The error at the top of the map's colour scale, rounded up to one significant digit."""
        known = self.values[np.isfinite(self.values)]
        high = max(LEAST_LIMIT[self.unit], np.percentile(known, SHOWN_PERCENTILE) if known.size else 0)
        digit = 10 ** math.floor(math.log10(high))
        return math.ceil(high / digit) * digit

    def scale(self, limit: float | None = None) -> str:
        """Return the label for the top of the error map's colour scale, such as `20 px`."""
        return f"{limit or self.limit:g} {self.unit}"

    def picture(self, limit: float | None = None) -> np.ndarray:
        """Draw the errors as an RGB heat map from 0 to `limit`, which by default is chosen from them."""
        return heat(self.values, limit or self.limit)


def error_maps(task: str, sample: Arrays, prediction: Arrays) -> dict[str, ErrorMap]:
    """Compute a prediction's per-pixel error maps, keyed by their captions. The driving task has none."""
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
