"""The options of `vection predict` that depend on the task."""

import re
import sys
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path

from vection.core.choice import Choice
from vection.core.console import VectionError
from vection.formats.frame_names import Pairing


class Format(Choice):
    FLO = "flo"
    PFM = "pfm"
    NPY = "npy"
    KITTI = "kitti"
    PNG = "png"

    @property
    def suffix(self) -> str:
        return ".png" if self is Format.KITTI else f".{self}"


@dataclass(frozen=True)
class Selection:
    """Which of a clip's frames to use, as in a slice: they count from 0, and `stop` is left out."""

    start: int = 0
    stop: int | None = None
    stride: int = 1

    def __post_init__(self) -> None:
        for name, least in (("start", 0), ("stop", 0), ("stride", 1)):
            value = getattr(self, name)
            whole = isinstance(value, Integral) and least <= int(value) <= sys.maxsize
            if not whole and (name, value) != ("stop", None):
                raise VectionError(f"{name} must be a whole number from {least}, not {value!r}")

    @property
    def bounds(self) -> tuple[int, int | None, int]:
        return self.start, self.stop, self.stride


def select(frames: str | None, stride: int | None) -> Selection:
    """From `--frames START:STOP` and `--stride`."""
    found = re.fullmatch(r" *(\d{0,12}) *: *(\d{0,12}) *", ":" if frames is None else frames)
    if not found or (found[2] and int(found[1] or 0) >= int(found[2])):
        raise VectionError(f'--frames must be a range such as 100:200, 100: or :200, not "{frames}"')
    return Selection(int(found[1] or 0), int(found[2]) if found[2] else None, 1 if stride is None else stride)


def listed(names: list[str] | None) -> tuple[str, ...]:
    """From `--save a,b`, which may be repeated."""
    found = tuple(re.findall(r"[^\s,;]+", ",".join(names or ()).lower()))
    if names and not found:
        raise VectionError("--save needs the names of outputs, such as --save depth,valid")
    return found


@dataclass(frozen=True)
class PredictOptions:
    format: Format | None = None
    side_by_side: bool = False
    mask: bool = False
    max_flow: float | None = None
    calibration: Path | None = None
    focal: float | None = None
    baseline: float | None = None
    pairing: Pairing | None = None
    keep_gaps: bool = False
    stereo: bool = False
    frames: str | None = None
    stride: int | None = None
    raw: bool | None = None
    sceneflow: bool = False
    save: tuple[str, ...] = ()

    @property
    def selection(self) -> Selection:
        return select(self.frames, self.stride)

    def refuse(self, names: tuple[str, ...], reason: str) -> None:
        """An option that would have no effect is an error, not something to ignore."""
        for name in names:
            if (value := getattr(self, name)) is not None and value is not False and value != ():
                raise VectionError(f"--{name.replace('_', '-')} {reason}")
