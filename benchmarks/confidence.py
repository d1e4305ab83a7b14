"""How often the flow is right at each confidence, on real pairs: `python -m benchmarks.confidence DATA`."""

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


def reliability(model: Model, pairs: Iterable[Arrays]) -> pd.DataFrame:
    """Percentages, over all pixels with truth."""
    counts = np.zeros((len(BINS) - 1, 3))
    for pair in pairs:
        flow, confidence = model.estimate(pair["frame1"], pair["frame2"])
        counts += np.histogram2d(
            confidence.ravel(), speed(flow - pair["flow"]).ravel(), [BINS, [0, 1, 3, 1e9]]
        )[0]
    within = 100 * counts.cumsum(1) / counts.sum(1, keepdims=True)
    columns = {
        "Pixels": 100 * counts.sum(1) / counts.sum(),
        "Within 1 px": within[:, 0],
        "Within 3 px": within[:, 1],
    }
    return pd.DataFrame(columns, pd.IntervalIndex.from_breaks(BINS))


def on_the_road(model: Model, data: Path) -> dict[str, float]:
    """A lane dash that slides along itself, and the blank road below row 400."""
    flow, confidence = model.estimate(*vection.frames(data / "video/solidWhiteRight.mp4", 10, 12))
    return {
        "The dash's error, px": float(speed(flow[DASH] - DASH_FLOW)),
        "Its confidence": float(confidence[DASH]),
        "Road that is sure and still, %": float(
            100 * ((confidence > 0.5) & (speed(flow) < 1))[400:, 200:800].mean()
        ),
    }


if __name__ == "__main__":
    pretrained, folder = vection.load(), Path(sys.argv[1])
    sets = {"Flow": real_pairs.with_truth(folder), "Stereo as flow": real_pairs.stereo_as_flow(folder)}
    print(
        pd.concat({name: reliability(pretrained, pairs) for name, pairs in sets.items()}, axis=1)
        .round(1)
        .to_string()
    )
    print(pd.Series(on_the_road(pretrained, folder)).round(2).to_string())
