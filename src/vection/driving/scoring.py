"""How a driving prediction is scored and drawn."""

from collections.abc import Mapping
from typing import Any

import cv2
import numpy as np
import pandas as pd

from vection.driving import COMMANDS, OUTPUTS, metrics
from vection.tasks import Arrays, Figures, Predict

HEADLINES = ("steerMae",)
_BARS = {"steer": (80, 170, 255), "throttle": (90, 220, 110), "brake": (255, 90, 70)}


def measure(sample: Arrays, prediction: Arrays, predict: Predict) -> dict[str, float]:
    return metrics.compare(prediction, sample)


def summarise(table: pd.DataFrame) -> Figures:
    return metrics.pool(table) | {"samples": len(table)}


def dashboard(sample: Mapping[str, Any], controls: Mapping[str, Any], width: int = 400) -> np.ndarray:
    """The camera's image, above the command, the speed and a bar for each control."""
    height = max(1, round(width * sample["image"].shape[0] / sample["image"].shape[1]))
    panel = np.full((40, width, 3), 24, np.uint8)
    text = f"{COMMANDS[int(sample['command'])]}  {sample['speed']:.1f} m/s  steer {controls['steer']:+.2f}"
    cv2.putText(panel, text, (4, 14), cv2.FONT_HERSHEY_SIMPLEX, 0.42, (255, 255, 255), 1, cv2.LINE_AA)
    for row, name in enumerate(OUTPUTS):
        end = width / 2 * (1 + np.nan_to_num(controls.get(name, 0)) * (-1 if name == "brake" else 1))
        cv2.rectangle(panel, (width // 2, 20 + 6 * row), (round(end), 24 + 6 * row), _BARS[name], -1)
    return np.vstack([cv2.resize(sample["image"], (width, height)), panel])


def draw(sample: Arrays, prediction: Arrays) -> Arrays:
    return {"recorded": dashboard(sample, sample), "predicted": dashboard(sample, prediction)}
