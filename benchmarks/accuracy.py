"""Flow error and latency on each public dataset, beside OpenCV's methods."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

import vection
from benchmarks import real_pairs
from benchmarks.measuring import seconds
from benchmarks.suite import errors
from vection.core.tasks import Arrays, Predict
from vection.geometry.image.classical import dis, zero

OPENCV = {
    "DIS, medium": dis,
    "DIS, fast": partial(dis, preset=cv2.DISOPTICAL_FLOW_PRESET_FAST),
    "Zero flow": zero,
}


def _model(path: Path | str | None, fast: bool = False) -> Predict:
    """Load an export, or the pretrained model for None, as a function from a sample to its prediction."""
    model = vection.load(path, fast=fast)
    return lambda sample: {"flow": model(sample["frame1"], sample["frame2"])}


def models(exports: list[Path], fast: list[Path]) -> dict[str, Predict]:
    """Load the models to compare, by name: the pretrained one in both modes, and the given exports."""
    pretrained = {"Pretrained": _model(None), "Pretrained, fast": _model(None, True)}
    return (
        pretrained
        | {str(path): _model(path) for path in exports}
        | {f"{path}, fast": _model(path, True) for path in fast}
    )


def by_dataset(data: Path, methods: Mapping[str, Predict]) -> pd.DataFrame:
    """Tabulate each method's mean end-point error on each dataset, and its time for one Sintel pair."""
    datasets = {name: real_pairs.labelled(data, name) for name in real_pairs.DATASETS}

    def mean_error(predict: Predict, pairs: list[Arrays]) -> float:
        return np.mean([np.nanmean(errors(pair, predict(pair))) for pair in pairs])

    table = pd.DataFrame(index=list(methods))
    for name, pairs in datasets.items():
        table[name] = [mean_error(predict, pairs) for predict in methods.values()]
    runs = [partial(predict, datasets["sintel"][0]) for predict in methods.values()]
    table["ms"] = 1000 * np.array(seconds(*runs, turns=4))
    return table
