"""One figure for a flow method, from too many kinds of pair to tune to: its error against DIS-medium's."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import real_pairs
from vection.core.tasks import Arrays, Predict
from vection.geometry.image.classical import dis
from vection.runtime.rescaling import at_size

SCALES = (1, 0.94, 0.88)
"""Each pair is scored at these shares of its size, since one size finds an object that the next misses."""
DRAWS = 2000
Parts = Mapping[str, list[Arrays]]


def parts(data: Path, teacher: Path) -> Parts:
    return {
        "Flow": list(real_pairs.with_truth(data)),
        "Stereo": list(real_pairs.stereo_as_flow(data)),
        "Known motion": list(real_pairs.known_motion(data)),
        "Footage, model-labelled": list(real_pairs.model_labelled(data, teacher)),
    }


def errors(pair: Arrays, prediction: Arrays) -> np.ndarray:
    """[height, width] end-point errors, NaN where the truth is unknown."""
    return np.linalg.norm(prediction["flow"] - pair["flow"], axis=-1)


def mean_errors(pairs: Parts, predict: Predict) -> dict[str, np.ndarray]:
    """For each part, its pairs' mean end-point errors in their own pixels, averaged over `SCALES`."""

    def error(pair: Arrays, scale: float) -> float:
        height, width = (round(side * scale) for side in pair["frame1"].shape[:2])
        return np.nanmean(errors(pair, at_size("flow", predict, (height, width))(pair)))

    return {
        name: np.array([np.mean([error(pair, scale) for scale in SCALES]) for pair in own])
        for name, own in pairs.items()
    }


def ratios(found: Mapping[str, np.ndarray], reference: Mapping[str, np.ndarray]) -> dict[str, float]:
    """Geometric means of two methods' ratio of `mean_errors`: within each part, and then over the parts.

    The interval holds 95% of the figures that come from drawing each part's pairs anew.
    """
    logs, rng = {name: np.log(found[name] / reference[name]) for name in found}, np.random.default_rng(0)
    redrawn = np.mean([rng.choice(own, (DRAWS, len(own))).mean(1) for own in logs.values()], 0)
    means = {name: own.mean() for name, own in logs.items()}
    means["Yardstick"] = np.mean(list(means.values()))
    means["From"], means["To"] = np.percentile(redrawn, [2.5, 97.5])
    return {name: np.exp(value) for name, value in means.items()}


def against_dis(pairs: Parts, methods: Mapping[str, Predict]) -> pd.DataFrame:
    reference = mean_errors(pairs, dis)
    return pd.DataFrame({name: ratios(mean_errors(pairs, f), reference) for name, f in methods.items()}).T
