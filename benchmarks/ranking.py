"""Whether the figures that need no truth put flows in the order that `epe` does."""

from itertools import combinations
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from benchmarks.accuracy import OPENCV, models
from benchmarks.real_pairs import DATASETS, labelled
from vection.core.tasks import Arrays, Predict
from vection.metrics.flow.scores import compare, measure

FIGURES = ("epe", "mismatch")


def _corrupted(predict: Predict, fraction: float) -> Predict:
    """Wrap a predictor so that this fraction of the blocks of its flow is wrong by about 40 pixels."""
    rng = np.random.default_rng(0)
    errors = (rng.normal(0, 30, (8, 16, 2)) * (rng.random((8, 16, 1)) < fraction)).astype(np.float32)

    def spoilt(sample: Arrays) -> Arrays:
        flow = predict(sample)["flow"]
        return {"flow": flow + cv2.resize(errors, flow.shape[1::-1], interpolation=cv2.INTER_NEAREST)}

    return spoilt


def beside_truth(data: Path) -> pd.DataFrame:
    """Tabulate each method's `epe` and `mismatch` on the real pairs, and how often their orders agree."""
    chosen = {name: f for name, f in models([], []).items() if "large" not in name} | OPENCV
    chosen |= {
        f"Pretrained, {fraction:.0%} corrupted": _corrupted(chosen["Pretrained"], fraction)
        for fraction in (0.1, 0.7)
    }
    scores = [_figures(pair, chosen) for name in DATASETS for pair in labelled(data, name)]
    table = pd.DataFrame(np.nanmean(scores, 0), list(chosen), FIGURES).sort_values("epe")

    # Each is [comparisons, figures]: every two methods are compared on every pair of frames.
    first, second = np.array([two for pair in scores for two in combinations(pair, 2)]).swapaxes(0, 1)
    agrees = (first < second) == (first < second)[:, :1]
    clear = np.maximum(first, second)[:, 0] > 2 * np.minimum(first, second)[:, 0]
    table.loc["In the order of `epe`, %"] = 100 * agrees.mean(0)
    table.loc["The same, where one `epe` is twice the other"] = 100 * agrees[clear].mean(0)
    return table


def _figures(pair: Arrays, chosen: dict[str, Predict]) -> list[list[float]]:
    """Score each of the chosen methods on one pair, as a row of `FIGURES` for each method."""
    frames = {name: pair[name] for name in ("frame1", "frame2")}
    rows = []
    for predict in chosen.values():
        prediction = predict(frames)
        line = compare(prediction["flow"], pair["flow"]) | measure(frames, prediction, predict)
        rows.append([line[name] for name in FIGURES])
    return rows
