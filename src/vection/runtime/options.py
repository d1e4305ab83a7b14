"""The options of `vection predict` that depend on the task, and the choice of a clip's frames."""

import re
import sys
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path

from vection.core.choice import Choice
from vection.core.console import VectionError
from vection.formats.frame_names import Pairing


class Format(Choice):
    """The file format of a result. `kitti` is 16-bit numbers in a PNG file, and `png` a colour picture."""

    FLO = "flo"
    PFM = "pfm"
    NPY = "npy"
    KITTI = "kitti"
    PNG = "png"

    @property
    def suffix(self) -> str:
        """The extension of a file in this format, with its dot."""
        return ".png" if self is Format.KITTI else f".{self}"


@dataclass(frozen=True)
class Selection:
    """Which of a clip's frames to use, as in a slice: they count from 0, and `stop` is left out."""

    start: int = 0
    stop: int | None = None
    stride: int = 1

    def __post_init__(self) -> None:
        """Refuse bounds that are not whole numbers, or are out of range."""
        for name, least in (("start", 0), ("stop", 0), ("stride", 1)):
            value = getattr(self, name)
            if name == "stop" and value is None:
                continue
            if not (isinstance(value, Integral) and least <= int(value) <= sys.maxsize):
                raise VectionError(f"{name} must be a whole number from {least}, not {value!r}")

    @property
    def bounds(self) -> tuple[int, int | None, int]:
        """The (start, stop, stride), as arguments for `slice` or `islice`."""
        return self.start, self.stop, self.stride


def select(frames: str | None, stride: int | None) -> Selection:
    """Turn `--frames START:STOP` and `--stride` into a selection of frames. Either may be None."""
    error = VectionError(f'--frames must be a range such as 100:200, 100: or :200, not "{frames}"')
    bounds = re.fullmatch(r" *(\d{0,12}) *: *(\d{0,12}) *", ":" if frames is None else frames)
    if not bounds:
        raise error
    start = int(bounds[1] or 0)
    stop = int(bounds[2]) if bounds[2] else None
    if stop is not None and start >= stop:
        raise error
    return Selection(start, stop, 1 if stride is None else stride)


def listed(names: list[str] | None) -> tuple[str, ...]:
    """Split the values of `--save a,b`, which may be given several times, into lower-case names."""
    found = tuple(re.findall(r"[^\s,;]+", ",".join(names or ()).lower()))
    if names and not found:
        raise VectionError("--save needs the names of outputs, such as --save depth,valid")
    return found


@dataclass(frozen=True)
class PredictOptions:
    """The options of `vection predict`, each named as on the command line.

    None, False and an empty tuple mean that the user did not give the option.
    """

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
        """The frames that `--frames` and `--stride` choose."""
        return select(self.frames, self.stride)

    def refuse(self, names: tuple[str, ...], reason: str) -> None:
        """Raise an error if the user gave any of these options, since they would have no effect.

        Args:
            reason: the rest of the message after the option's name, such as `needs a flow model`.
        """
        for name in names:
            value = getattr(self, name)
            if value is not None and value is not False and value != ():
                raise VectionError(f"--{name.replace('_', '-')} {reason}")
