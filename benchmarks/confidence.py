"""Measure how often the flow is right at each confidence, on real pairs.

Run `python -m benchmarks.confidence DATA`.
"""

import sys
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

import vection
from benchmarks import real_pairs
from benchmarks.hard_cases import DASH, DASH_FLOW
from vection.core.tasks import Arrays
from vection.geometry.image.warping import speed
from vection.runtime.model import Model

BINS = (0, 0.2, 0.4, 0.6, 0.8, 1)
"""The edges of the ranges of confidence that the table shows."""
BLANK_ROAD = np.s_[400:, 200:800]
"""The near road in the highway video, all of which moves."""


def reliability(model: Model, pairs: Iterable[Arrays]) -> pd.DataFrame:
    """Return, for each range of confidence, the percentage of pixels in it and of those that are right."""
    counts = np.zeros((len(BINS) - 1, 3))
    for pair in pairs:
        flow, confidence = model.estimate(pair["frame1"], pair["frame2"])
        errors = speed(flow - pair["flow"])
        # A pixel without truth has an error of NaN, which falls in no bin.
        counts += np.histogram2d(confidence.ravel(), errors.ravel(), [BINS, [0, 1, 3, 1e9]])[0]
    within = 100 * counts.cumsum(1) / counts.sum(1, keepdims=True)
    columns = {
        "Pixels": 100 * counts.sum(1) / counts.sum(),
        "Within 1 px": within[:, 0],
        "Within 3 px": within[:, 1],
    }
    return pd.DataFrame(columns, pd.IntervalIndex.from_breaks(BINS))


def on_the_road(model: Model, data: Path) -> dict[str, float]:
    """Check the confidence on a highway, where a lane dash slides along itself and the road is blank."""
    flow, confidence = model.estimate(*vection.frames(data / "video/solidWhiteRight.mp4", 10, 12))
    sure_and_still = (confidence > 0.5) & (speed(flow) < 1)
    return {
        "The dash's error, px": float(speed(flow[DASH] - DASH_FLOW)),
        "Its confidence": float(confidence[DASH]),
        "Road that is sure and still, %": float(100 * sure_and_still[BLANK_ROAD].mean()),
    }


if __name__ == "__main__":
    pretrained = vection.load()
    folder = Path(sys.argv[1])
    sets = {"Flow": real_pairs.with_truth(folder), "Stereo as flow": real_pairs.stereo_as_flow(folder)}
    tables = {name: reliability(pretrained, pairs) for name, pairs in sets.items()}
    print(pd.concat(tables, axis=1).round(1).to_string())
    print(pd.Series(on_the_road(pretrained, folder)).round(2).to_string())
