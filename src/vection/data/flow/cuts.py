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
"""Frames that correlate better than this without any search belong to one shot."""
_REPEAT = 0.98
"""Frames with a higher similarity are one frame shown twice."""
_NEIGHBOURS = 2
"""How many pairs on each side can decide whether a pair spans a cut."""
_THUMBNAIL_PIXELS = 96 * 128
"""Frames are compared at this area. It is quick, and averages noise away."""
_BLACK_LEVEL = 24
"""Rows and columns that are no brighter in either frame are black bars, which two shots may share."""
_BLOCKS_PER_SIDE = 4
"""The first frame is cut into this many blocks across and down, each of which may move differently."""
_MIN_BLOCK_PX = 8
"""A smaller block would match anywhere."""
_MIN_BLOCK_DETAIL = 0.3
"""A block whose normalised detail has a smaller standard deviation is too blank to be looked for."""
_MAX_CHANCE_CORRELATION = 0.8
"""If blocks match this well even upside down, the frame is a regular pattern that matches anything."""
_DETAIL_SIGMA_PX = 1.5
"""Detail is what a Gaussian blur with this deviation removes."""
_CONTRAST_SIGMA_PX = 2
"""The deviation of the window in which the detail's contrast is measured."""
_NOISE_LEVELS = 1.0
"""Detail with less contrast is noise, as at the end of a fade."""
_STREAK_FILTER_PX = 5
"""The side of a median filter that removes rain and snow, which differ in every frame."""
_BLANK_SPREAD_RATIO = 1 / 8
"""A frame is blank if its contrast is under this fraction of the last one's. No exposure falls so fast."""
_MIN_SPREAD_LEVELS = 0.25
"""A frame with less contrast is blank already."""
_FADED_LEVELS = 4
"""A shot that ended with less contrast has faded out, and what fades in is probably another."""


def similarity(first: np.ndarray, second: np.ndarray) -> float:
    """Measure how well two RGB frames' details match, wherever they moved and however they are lit.

    Each block of the first is looked for all over the second, by normalised cross-correlation. The result
    is 1 if they are all found, and 0 if they match no better than in the second turned upside down. It is
    NaN if either frame is too blank or too small to tell.
    """
    greys = _thumbnails(first, second)
    if min(greys[0].shape) < _MIN_BLOCK_PX * _BLOCKS_PER_SIDE:
        return np.nan
    before, contrast = _details(greys[0])
    after, later_contrast = _details(greys[1])
    if min(contrast.mean(), later_contrast.mean()) < _NOISE_LEVELS:
        return np.nan
    in_place = cv2.matchTemplate(after, before, cv2.TM_CCOEFF_NORMED).item()
    if in_place > _CLEARLY_ALIKE:
        return in_place
    blocks = [
        block
        for strip in np.array_split(before, _BLOCKS_PER_SIDE)
        for block in np.array_split(strip, _BLOCKS_PER_SIDE, 1)
        if block.std() > _MIN_BLOCK_DETAIL
    ]
    if len(blocks) < _BLOCKS_PER_SIDE:
        return np.nan
    found = _best_correlation(blocks, after)
    chance = _best_correlation(blocks, cv2.flip(after, -1))
    return float((found - chance) / (1 - chance)) if chance < _MAX_CHANCE_CORRELATION else np.nan


def _thumbnails(first: np.ndarray, second: np.ndarray) -> list[np.ndarray]:
    """Shrink two RGB frames to float32 grey thumbnails, and crop any black borders that both have."""
    scale = min(1, np.sqrt(_THUMBNAIL_PIXELS / (first.shape[0] * first.shape[1])))
    size = [max(1, round(side * scale)) for side in first.shape[1::-1]]
    greys = [
        cv2.resize(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY), size, interpolation=cv2.INTER_AREA)
        for frame in (first, second)
    ]
    lit = np.maximum(*greys) > _BLACK_LEVEL
    return [grey[lit.any(1)][:, lit.any(0)].astype(np.float32) for grey in greys]


def _details(grey: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return an image's fine detail, scaled to equal contrast everywhere, and the contrast that it had.

    The scaling keeps any one strong edge from deciding the correlation.
    """
    detail = grey - cv2.GaussianBlur(grey, (0, 0), _DETAIL_SIGMA_PX)
    contrast = np.sqrt(cv2.GaussianBlur(detail**2, (0, 0), _CONTRAST_SIGMA_PX))
    return detail / (contrast + _NOISE_LEVELS), contrast


def _best_correlation(blocks: list[np.ndarray], image: np.ndarray) -> np.floating:
    """Template-match each block against an image, and return the median of their best correlations."""
    return np.median([cv2.matchTemplate(image, block, cv2.TM_CCOEFF_NORMED).max() for block in blocks])


def goes_blank(first: np.ndarray, second: np.ndarray) -> bool:
    """Tell whether the second frame is nearly uniform and the first is not, as when a signal is lost."""
    before = _spread(first)
    return before > _MIN_SPREAD_LEVELS and _spread(second) < _BLANK_SPREAD_RATIO * before


def is_poor_match(value: float) -> bool:
    """Tell whether two frames' similarity score is low enough to count as a poor match.

    If a suspected cut is followed by such a pair, the footage is only hard to match, and there was no cut.
    """
    return value < CUT_BELOW + CUT_DROP


def resumes(before: np.ndarray, later: np.ndarray) -> bool:
    """Tell whether the frame `later` continues the same shot as the frame `before`."""
    value = similarity(before, later)
    if np.isnan(value):  # A scene too plain to compare is taken to be back when the picture is.
        return _spread(before) > _FADED_LEVELS and not goes_blank(before, later)
    return value > CUT_BELOW + CUT_DROP


def _spread(frame: np.ndarray) -> float:
    """Measure a frame's contrast, as the mean absolute deviation of its grey levels.

    A small caption on a blank frame hardly raises this measure.
    """
    grey = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)
    return cv2.mean(cv2.absdiff(grey, np.full_like(grey, round(cv2.mean(grey)[0]))))[0]


def find_cuts(similarities: Sequence[float]) -> list[int]:
    """Return the indices of the pairs that span a cut, given the `similarity` of a clip's consecutive pairs.

    A cut spoils one pair. A flash spoils two, and fast motion, blur or a fade spoil several.
    """

    def neighbour(index: int, side: int) -> list[float]:
        """Return the similarity of the previous (-1) or next (1) frame pair, in a list that may be empty."""
        near = [similarities[n] for n in (index + side, index + 2 * side) if 0 <= n < len(similarities)]
        # Where each frame is shown twice, a repeat says nothing about how fast things move.
        return near[-1:] if near and near[0] > _REPEAT else near[:1]

    cuts = []
    for index, value in enumerate(similarities):
        beside = neighbour(index, -1) + neighbour(index, 1)
        if value < CUT_BELOW and beside and all(other > value + CUT_DROP for other in beside):
            cuts.append(index)
    return cuts


class Cuts:
    """Finds the cuts in clips of any length, whose pairs are given one at a time, and warns of them."""

    def __init__(self) -> None:
        """Start a detector of shot cuts that has seen no frames yet."""
        self._recent: deque[tuple[str, float]] = deque(maxlen=2 * _NEIGHBOURS + 1)
        self._found: list[str] = []
        self._clip: object = None

    def add(self, clip: object, name: str, value: float) -> None:
        """Record the similarity of a clip's next pair of frames, to detect cuts between shots.

        Args:
            clip: any object that stays the same for all pairs of one clip.
            name: of the pair's first frame, for the warning.
            value: the pair's `similarity`.
        """
        if clip is not self._clip:
            self._end_clip()
        self._clip = clip
        self._recent.append((name, value))
        self._decide(len(self._recent) - 1 - _NEIGHBOURS)

    def breaks_at_latest(self, frames: Sequence[np.ndarray], flow: np.ndarray) -> bool:
        """Tell whether the latest frame pair spans a shot cut or a flash, without seeing later frames.

        A suspect pair is compared again, with the frames aligned by the flow and their thin streaks removed.
        Frames that match then are only moving fast, or are full of rain.

        Args:
            frames: that pair's RGB frames.
            flow: between them, at their size.
        """
        values = [value for _, value in self._recent]
        suspected = values[0] < CUT_BELOW if len(values) == 1 else len(values) - 1 in find_cuts(values)
        if not suspected:
            return False
        first, second = (cv2.medianBlur(frame, _STREAK_FILTER_PX) for frame in frames)
        return not similarity(first, warp(second, flow)) > CUT_BELOW + CUT_DROP

    def warn(self) -> None:
        """Print one warning that lists any cuts between shots. Call this after the last pair of frames."""
        self._end_clip()
        if self._found:
            warn(
                f"there is a cut between shots after {some(self._found)}. "
                "The flow across a cut means nothing."
            )

    def _end_clip(self) -> None:
        """Check a clip's last frame pairs for shot cuts, and clear the history for the next clip."""
        self._decide(*range(len(self._recent) - _NEIGHBOURS, len(self._recent)))
        self._recent.clear()

    def _decide(self, *indices: int) -> None:
        """Record which of the recent frame pairs with these indices span a cut between shots."""
        cuts = find_cuts([value for _, value in self._recent])
        self._found += [self._recent[index][0] for index in cuts if index in indices]
