"""Flow error and latency, beside OpenCV's methods."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

import vection
from benchmarks import real_pairs
from benchmarks.measuring import seconds
from benchmarks.yardstick import errors
from vection.core.tasks import Predict
from vection.geometry.image.classical import dis, zero

OPENCV = {
    "DIS, medium": dis,
    "DIS, fast": partial(dis, preset=cv2.DISOPTICAL_FLOW_PRESET_FAST),
    "Zero flow": zero,
}


def _model(path: Path | str | None, fast: bool = False) -> Predict:
    model = vection.load(path, fast=fast)
    return lambda sample: {"flow": model(sample["frame1"], sample["frame2"])}


def models(exports: list[Path], fast: list[Path]) -> dict[str, Predict]:
    pretrained = {"Pretrained": _model(None), "Pretrained, fast": _model(None, True)}
    return (
        pretrained
        | {str(path): _model(path) for path in exports}
        | {f"{path}, fast": _model(path, True) for path in fast}
    )


def by_dataset(data: Path, methods: Mapping[str, Predict]) -> pd.DataFrame:
    """Mean end-point errors on the twelve pairs, and the time that one of Sintel's takes."""
    sets = {name: real_pairs.labelled(data, name) for name in real_pairs.DATASETS}
    table = pd.DataFrame(
        {
            name: {
                method: np.mean([np.nanmean(errors(pair, f(pair))) for pair in pairs])
                for method, f in methods.items()
            }
            for name, pairs in sets.items()
        }
    )
    table["ms"] = 1000 * np.array(
        seconds(*(partial(f, sets["sintel"][0]) for f in methods.values()), turns=4)
    )
    return table
