"""Scoring a predictor on samples, the same way during training and after it."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from vection.core.console import VectionError
from vection.core.tasks import Arrays, Figures, Predict
from vection.metrics.tasks import SCORES

if TYPE_CHECKING:  # It needs pandas, which `vection score` does without.
    from vection.data.manifest import Manifest

PASSES = {"clean": "The clean pass alone", "final": "The final pass alone, which adds blur"}
"""The passes of a rendered dataset such as Sintel, and their captions. Papers give figures for each."""


class NotFiniteError(VectionError):
    """A model predicted NaN or infinity."""


def checked(predict: Predict) -> Predict:
    """Wrap a predictor, of samples or of batches, so that it raises an error if it gives NaN or infinity.

    The metrics would take those values for holes, and so score a broken model as zero flow.
    """

    def finite(sample: Arrays) -> Arrays:
        prediction = predict(sample)
        for name, values in prediction.items():
            if not np.isfinite(values).all():
                raise NotFiniteError(
                    f"the model predicts NaN or infinity for {np.count_nonzero(~np.isfinite(values)):,} of "
                    f"the {np.size(values):,} values of {name}. If its training diverged, lower baseLR "
                    "or set optimizer.clip, and train again."
                )
        return prediction

    return finite


def measure_all(samples: "Manifest", predict: Predict) -> list[dict[str, float]]:
    """Predict every sample, and return each one's measurements, such as its end-point error."""
    loaded = (samples.load(index) for index in range(len(samples)))
    return [SCORES[samples.task].measure(sample, predict(sample), predict) for sample in loaded]


def score(samples: "Manifest", predict: Predict) -> Figures:
    """Predict every sample, and return the task's figures over all of them."""
    return summarise(samples.task, measure_all(samples, predict))


def summarise(task: str, lines: list[dict[str, float]]) -> Figures:
    """Combine the samples' measurements, `lines`, into the task's figures, rounded to six places.

    A figure that these samples cannot give is left out. `samples` is their number.
    """
    names = dict.fromkeys(name for line in lines for name in line)
    columns = {name: np.array([line.get(name, np.nan) for line in lines], float) for name in names}
    return _tidy(SCORES[task].summarise(columns)) | {"samples": len(lines)}


def scalars(figures: Mapping[str, Any]) -> dict[str, float]:
    """Select the metrics that are single floats, leaving out nested groups and integer counts."""
    return {name: value for name, value in figures.items() if isinstance(value, float)}


def _tidy(figures: Figures) -> Figures:
    """Round a nested dictionary of metrics, dropping values that are not finite and groups left empty."""
    tidy: Figures = {}
    for name, value in figures.items():
        if isinstance(value, dict):
            group = _tidy(value)
            if group:
                tidy[name] = group
        elif np.isfinite(value):
            tidy[name] = value if isinstance(value, int) else round(float(value), 6)
    return tidy


def summarise_with_passes(task: str, lines: list[dict[str, float]], passes: Sequence[str | None]) -> Figures:
    """Compute the metrics over all samples, and also separately for the `clean` and `final` render passes.

    `passes` gives the pass of each of the `lines`: `clean`, `final` or None.
    """
    figures = summarise(task, lines)
    for name in PASSES:
        in_pass = [line for line, rendering in zip(lines, passes, strict=True) if rendering == name]
        if in_pass:
            figures[name] = summarise(task, in_pass)
    return figures
