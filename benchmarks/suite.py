"""The benchmark suite: one figure for a flow method, its error divided by that of OpenCV's DIS-medium.

It has four parts with different kinds of pair, so that a method cannot easily be tuned to it.
"""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import real_pairs
from vection.core.tasks import Arrays, Predict
from vection.geometry.image.classical import dis
from vection.runtime.rescaling import at_size

SCALES = (1, 0.94, 0.88)
"""Each pair is scored at these fractions of its size, since a method may find an object at only one size."""
BOOTSTRAP_DRAWS = 2000
Parts = Mapping[str, list[Arrays]]
"""The pairs of each part of the suite, by the part's name."""


def parts(data: Path, teacher: Path) -> Parts:
    """Load the suite's four parts from the folder of real samples. The export `teacher` labels the last."""
    return {
        "Flow": list(real_pairs.with_truth(data)),
        "Stereo": list(real_pairs.stereo_as_flow(data)),
        "Known motion": list(real_pairs.known_motion(data)),
        "Footage, model-labelled": list(real_pairs.model_labelled(data, teacher)),
    }


def errors(pair: Arrays, prediction: Arrays) -> np.ndarray:
    """Compute a prediction's end-point errors, [height, width], which are NaN where the truth is unknown."""
    return np.linalg.norm(prediction["flow"] - pair["flow"], axis=-1)


def mean_errors(pairs: Parts, predict: Predict) -> dict[str, np.ndarray]:
    """Compute each pair's mean end-point error in its own pixels, averaged over `SCALES`, for each part."""

    def error(pair: Arrays, scale: float) -> float:
        height, width = (round(side * scale) for side in pair["frame1"].shape[:2])
        return np.nanmean(errors(pair, at_size("flow", predict, (height, width))(pair)))

    return {
        name: np.array([np.mean([error(pair, scale) for scale in SCALES]) for pair in own])
        for name, own in pairs.items()
    }


def ratios(found: Mapping[str, np.ndarray], reference: Mapping[str, np.ndarray]) -> dict[str, float]:
    """Divide one method's `mean_errors` by a reference method's, and average the ratios.

    Returns:
        The geometric mean within each part; `Suite`, the geometric mean of those; and `From` and `To`, its
        95% bootstrap interval, from drawing each part's pairs anew.
    """
    logs = {name: np.log(found[name] / reference[name]) for name in found}
    rng = np.random.default_rng(0)
    redrawn = np.mean([rng.choice(part, (BOOTSTRAP_DRAWS, len(part))).mean(1) for part in logs.values()], 0)
    means = {name: part.mean() for name, part in logs.items()}
    means["Suite"] = np.mean(list(means.values()))
    means["From"], means["To"] = np.percentile(redrawn, [2.5, 97.5])
    return {name: np.exp(value) for name, value in means.items()}


def against_dis(pairs: Parts, methods: Mapping[str, Predict]) -> pd.DataFrame:
    """Tabulate each method's `ratios` to DIS-medium on the suite, with a row for each method."""
    reference = mean_errors(pairs, dis)
    return pd.DataFrame({name: ratios(mean_errors(pairs, f), reference) for name, f in methods.items()}).T
