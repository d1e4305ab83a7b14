"""Pictures of a driving prediction, and of a training batch."""

from collections.abc import Mapping
from typing import Any

import cv2
import numpy as np

from vection.core.tasks import COMMANDS, DRIVING, Arrays

_BARS = {"steer": (80, 170, 255), "throttle": (90, 220, 110), "brake": (255, 90, 70)}
_WHITE = (255, 255, 255)
_NEEDLE_AT_FULL_LOCK = np.pi / 3  # In radians from the vertical.
MAX_SHOWN = 128
"""The picture of a batch shows at most this many examples."""
COLUMNS = 8


def dashboard(sample: Mapping[str, Any], controls: Mapping[str, Any], width: int = 400) -> np.ndarray:
    """Draw the camera's image above a panel with the command, the speed and a bar for each control."""
    title = f"{COMMANDS[int(sample['command'])]}  {sample['speed']:.1f} m/s"
    return np.vstack([_resized(sample["image"], width), _panel(title, controls, width)])


def comparison(
    image: np.ndarray, predicted: Mapping[str, Any], recorded: Mapping[str, Any], width: int = 480
) -> np.ndarray:
    """Draw the camera's image with a needle and a panel for the predicted controls, and for any recorded."""
    image = _resized(image, width)
    panels = []
    foot = np.array([width / 2, len(image)])
    for title, controls, colour in (("recorded", recorded, _WHITE), ("predicted", predicted, _BARS["steer"])):
        if "steer" in controls:
            angle = controls["steer"] * _NEEDLE_AT_FULL_LOCK
            tip = foot + 0.45 * min(image.shape[:2]) * np.array([np.sin(angle), -np.cos(angle)])
            cv2.line(image, foot.astype(int).tolist(), tip.astype(int).tolist(), colour, 3, cv2.LINE_AA)
            panels.append(_panel(title, controls, width, colour))
    return np.vstack([image, *panels])


def _resized(image: np.ndarray, width: int) -> np.ndarray:
    """Resize an image to `width`, keeping its proportions."""
    return cv2.resize(image, (width, max(1, round(width * image.shape[0] / image.shape[1]))))


def _panel(
    title: str, controls: Mapping[str, Any], width: int, colour: tuple[int, ...] = _WHITE
) -> np.ndarray:
    """Draw a panel with a title and a horizontal bar each for steering, throttle and brake.

    Each bar starts in the middle of the panel. The brake's bar extends to the left.
    """
    panel = np.full((40, width, 3), 24, np.uint8)
    text = f"{title}  steer {controls['steer']:+.2f}"
    cv2.putText(panel, text, (4, 14), cv2.FONT_HERSHEY_SIMPLEX, 0.42, colour, 1, cv2.LINE_AA)
    for row, name in enumerate(DRIVING.outputs):
        end = width / 2 * (1 + np.nan_to_num(controls.get(name, 0)) * (-1 if name == "brake" else 1))
        cv2.rectangle(panel, (width // 2, 20 + 6 * row), (round(end), 24 + 6 * row), _BARS[name], -1)
    return panel


def draw(sample: Arrays, prediction: Arrays) -> Arrays:
    """Draw a sample's image twice: with the recorded controls, and with the predicted ones."""
    return {"recorded": dashboard(sample, sample), "predicted": dashboard(sample, prediction)}


def draw_batch(batch: Arrays) -> np.ndarray:
    """Draw a batch's examples, grouped by command and sorted by steering, to show how it is balanced."""
    rows = []
    shown = np.argsort(batch["steer"][:MAX_SHOWN])
    for command in np.unique(batch["command"][shown]):
        samples = [{name: x[i] for name, x in batch.items()} for i in shown if batch["command"][i] == command]
        tiles = [dashboard(sample, sample, 240) for sample in samples]
        tiles += [np.zeros_like(tiles[0])] * (-len(tiles) % COLUMNS)
        rows += [np.hstack(tiles[start : start + COLUMNS]) for start in range(0, len(tiles), COLUMNS)]
    return np.vstack(rows)
