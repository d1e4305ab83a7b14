"""The calibration of a rectified stereo rig, from KITTI's text files."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from vection.console import VectionError
from vection.formats.text import plain, read_lines

MAX_BYTES = 2**20
_CAMERAS = (("prect02", "prect03"), ("p2", "p3"), ("p0", "p1"))  # 2015's names, then 2012's.


@dataclass(frozen=True)
class Calibration:
    """
    Attributes:
        focal: in pixels.
        baseline: from the left camera to the right one, in metres.
        centre: the principal point, (x, y) in pixels; None for the middle of the image.
    """

    focal: float
    baseline: float
    centre: tuple[float, float] | None = None


def read_calibration(path: Path) -> Calibration:
    entries = {}
    for number, line in read_lines(path, MAX_BYTES):
        name, *values = re.split(r"[\s:=;]+|,\s", line)
        entries[plain(name)] = number, values
    names = next((pair for pair in _CAMERAS if entries.keys() >= set(pair)), None)
    if names is None:
        raise VectionError(
            f"{path} is not a KITTI calibration: it has no lines P_rect_02 and P_rect_03. "
            "For another rig, pass --focal and --baseline."
        )
    left, right = (_projection(path, *entries[name]) for name in names)
    focal, shift = left[0, 0], left[0, 3] - right[0, 3]
    if focal <= 0 or shift <= 0:
        raise VectionError(f"{path} gives no positive focal length and baseline. Are its cameras swapped?")
    return Calibration(focal, shift / focal, (left[0, 2], left[1, 2]))


def _projection(path: Path, line: int, values: list[str]) -> np.ndarray:
    try:
        return np.asarray_chkfinite([value.replace(",", ".") for value in values], float).reshape(3, 4)
    except ValueError:
        raise VectionError(f"{path}, line {line} must hold the 12 numbers of a projection matrix") from None
