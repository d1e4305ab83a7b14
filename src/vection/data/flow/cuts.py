"""Finding the cuts between a clip's shots, across which there is no flow."""

from collections import deque
from collections.abc import Sequence

import cv2
import numpy as np

from vection.core.console import some, warn
from vection.geometry.image.warping import warp

CUT_BELOW = 0.15
"""Unrelated pictures have a `similarity` under this."""
CUT_DROP = 0.15
"""How much better the pairs on both sides of a cut must match."""
_CLEARLY_ALIKE = 0.6
_REPEAT = 0.98
_AREA = 96 * 128
_BLOCKS = 4
_BLANK = 1.0  # Grey levels. Less detail than this is noise, as at the end of a fade.
_BLANK_SPREAD_RATIO = 1 / 8
"""A frame is blank if its contrast is under this fraction of the last one's. No exposure falls so fast."""
_MIN_SPREAD_LEVELS = 0.25
"""A frame with less contrast is blank already."""
_FADED_LEVELS = 4
"""A shot that ended with less contrast has faded out, and what fades in is probably another."""


def similarity(first: np.ndarray, second: np.ndarray) -> float:
    """How well two RGB frames' details match, wherever they moved and however they are lit.

    Each block of the first is looked for all over the second, by normalised cross-correlation. The result
    is 1 if they are all found, and 0 if they match no better than in the second turned upside down. It is
    NaN if either frame is too blank or too small to tell.
    """
    scale = min(1, np.sqrt(_AREA / (first.shape[0] * first.shape[1])))
    size = [max(1, round(side * scale)) for side in first.shape[1::-1]]
    greys = [
        cv2.resize(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY), size, interpolation=cv2.INTER_AREA)
        for frame in (first, second)
    ]
    lit = np.maximum(*greys) > 24  # Two shots share their black bars.
    greys = [grey[lit.any(1)][:, lit.any(0)].astype(np.float32) for grey in greys]
    if min(greys[0].shape) < 8 * _BLOCKS:
        return np.nan
    (before, contrast), (after, later_contrast) = map(_details, greys)
    if min(contrast.mean(), later_contrast.mean()) < _BLANK:
        return np.nan
    if (unmoved := cv2.matchTemplate(after, before, cv2.TM_CCOEFF_NORMED).item()) > _CLEARLY_ALIKE:
        return unmoved
    strips = np.array_split(before, _BLOCKS)
    blocks = [block for strip in strips for block in np.array_split(strip, _BLOCKS, 1) if block.std() > 0.3]
    if len(blocks) < _BLOCKS:
        return np.nan
    found, chance = (
        np.median([cv2.matchTemplate(image, block, cv2.TM_CCOEFF_NORMED).max() for block in blocks])
        for image in (after, cv2.flip(after, -1))
    )
    return float((found - chance) / (1 - chance)) if chance < 0.8 else np.nan  # A pattern matches anything.


def _details(grey: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Fine detail with the same contrast everywhere, so that no one edge decides; and its true contrast."""
    detail = grey - cv2.GaussianBlur(grey, (0, 0), 1.5)
    contrast = np.sqrt(cv2.GaussianBlur(detail**2, (0, 0), 2))
    return detail / (contrast + _BLANK), contrast


def goes_blank(first: np.ndarray, second: np.ndarray) -> bool:
    """Return whether a picture gives way to a nearly uniform frame, as when a signal is lost."""
    before = _spread(first)
    return before > _MIN_SPREAD_LEVELS and _spread(second) < _BLANK_SPREAD_RATIO * before


def is_poor_match(value: float) -> bool:
    """Return whether a pair's similarity is so low that the pair before it was no cut, only hard to match."""
    return value < CUT_BELOW + CUT_DROP


def resumes(before: np.ndarray, later: np.ndarray) -> bool:
    """Return whether a later frame shows the shot again whose last frame was `before`."""
    value = similarity(before, later)
    if np.isnan(value):  # A scene too plain to compare is taken to be back when the picture is.
        return _spread(before) > _FADED_LEVELS and not goes_blank(before, later)
    return value > CUT_BELOW + CUT_DROP


def _spread(frame: np.ndarray) -> float:
    """Return the mean distance of a frame's levels from their mean, which a small caption hardly raises."""
    grey = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)
    return cv2.mean(cv2.absdiff(grey, np.full_like(grey, round(cv2.mean(grey)[0]))))[0]


def find_cuts(similarities: Sequence[float]) -> list[int]:
    """The indices of the pairs that span a cut, given the `similarity` of a clip's consecutive pairs.

    A cut spoils one pair. A flash spoils two, and fast motion, blur or a fade several.
    """

    def neighbour(index: int, side: int) -> list[float]:
        # Where each frame is shown twice, a repeat says nothing about how fast things move.
        near = [similarities[n] for n in (index + side, index + 2 * side) if 0 <= n < len(similarities)]
        return near[-1:] if near and near[0] > _REPEAT else near[:1]

    return [
        index
        for index, value in enumerate(similarities)
        if value < CUT_BELOW
        and (beside := neighbour(index, -1) + neighbour(index, 1))
        and all(other > value + CUT_DROP for other in beside)
    ]


class Cuts:
    """`find_cuts` for clips of any length, whose pairs come one at a time."""

    def __init__(self) -> None:
        self._recent: deque[tuple[str, float]] = deque(maxlen=5)
        self._found: list[str] = []
        self._clip: object = None

    def add(self, clip: object, name: str, value: float) -> None:
        """The `similarity` of the next pair, whose first frame has this name."""
        if clip is not self._clip:
            self._end_clip()
        self._clip = clip
        self._recent.append((name, value))
        self._settle(len(self._recent) - 3)

    def breaks_at_latest(self, frames: Sequence[np.ndarray], flow: np.ndarray) -> bool:
        """Return whether the latest pair spans a cut or a flash, without waiting for the pairs after it.

        In their place the flow is asked: frames that it can align are only moving fast.

        Args:
            frames: that pair's RGB frames.
            flow: between them, at their size.
        """
        values = [value for _, value in self._recent]
        suspected = values[0] < CUT_BELOW if len(values) == 1 else len(values) - 1 in find_cuts(values)
        return suspected and not similarity(frames[0], warp(frames[1], flow)) > _CLEARLY_ALIKE

    def warn(self) -> None:
        self._end_clip()
        if self._found:
            warn(
                f"there is a cut between shots after {some(self._found)}. "
                "The flow across a cut means nothing."
            )

    def _end_clip(self) -> None:
        self._settle(len(self._recent) - 2, len(self._recent) - 1)
        self._recent.clear()

    def _settle(self, *indices: int) -> None:
        cuts = find_cuts([value for _, value in self._recent])
        self._found += [self._recent[index][0] for index in cuts if index in indices]
