"""Disparity from a network and semi-global matching together.

The network bridges what has no texture, and places a surface to a fraction of a pixel. Matching searches
each whole row, and so finds what is thin or near. What the right view does not confirm is filled in.
"""

from typing import NamedTuple

import cv2
import numpy as np

from vection.formats.images import shrink
from vection.geometry.image.warping import pixels, sample_right
from vection.geometry.rig.aligning import Pair
from vection.runtime.sceneflow import semiglobal
from vection.runtime.sceneflow.edges import snapped
from vection.runtime.sceneflow.evidence import has_own_evidence

MAX_CELLS = 2**27
"""Pixels times disparities, at three bytes each. Larger views are matched at a smaller size."""
SURVEY_SIDE, SURVEY_REACH = 224, 0.75
"""The longer side at which the nearest thing is looked for, and the share of the width that is searched."""
SPECKLE = 1 / 2000
"""A patch of disparity that is smaller than this share of the view is taken for noise."""
MIN_SLOPE = 0.15
"""Grey levels per pixel. Less is what rounding leaves of a blank surface."""
ALIKE, VERY_ALIKE = 8, 5
"""Census bits of 24 by which a match may differ: if the network agrees, and if not. By chance it is 11."""
GAP = 21
"""Rows. What is unconfirmed between nearer parts this close, as a car's roof may be, takes their depth."""


class Disparity(NamedTuple):
    """[height, width] each: pixels, dense; and whether the right view confirms them."""

    disparity: np.ndarray
    valid: np.ndarray


def estimate_disparity(
    pair: Pair, learned: np.ndarray, confidence: np.ndarray, scale: float = 1
) -> Disparity:
    """Match a pair at up to `scale` times its size, given a network's disparity and its confidence."""
    learned = np.nan_to_num(learned, posinf=0).clip(0)
    height, width = learned.shape
    lit = match_exposure(pair.left, pair.right, learned, confidence)
    surveyed = _survey(lit, pair.right)
    # What repeats along the rows fools the network into a match that is a period short.
    confidence = confidence * (surveyed < 1.1 * learned + width / 50)
    believed = np.percentile((learned * (confidence > 0.5))[::2, ::2], 99.5)
    span = min(width, max(1.1 * max(float(believed), pair.nearest, float(surveyed.max())), width / 16) + 4)
    scale = min(scale, semiglobal.MAX_LEVELS / span, (MAX_CELLS / (height * width * span)) ** (1 / 3))
    size = max(1, round(width * scale)), max(1, round(height * scale))
    scale = size[0] / width

    left, right = (cv2.resize(view, size, interpolation=cv2.INTER_AREA) for view in (lit, pair.right))
    hint, trust = (_resized(values, size) for values in (learned * scale, confidence))
    levels = min(round(span * scale) + 1, semiglobal.MAX_LEVELS, size[0])
    found = _checked(*semiglobal.match(left, right, levels, hint, trust**2), SPECKLE)
    dense, holes = fill_from_background(found), np.isnan(found)
    guessed = holes & ~_hidden(dense)  # A hole that a nearer thing hides from the right view is background.
    dense = cv2.medianBlur(dense, 5)
    bits, both = _compared(left, right, np.where(np.abs(hint - dense) < 0.75, hint, dense))
    # Evening out the light leaves a slope on glare, so texture is also asked of the view as it was recorded.
    both &= textured(semiglobal.brightness(cv2.resize(pair.left, size, interpolation=cv2.INTER_AREA)))
    closed = cv2.morphologyEx(dense, cv2.MORPH_CLOSE, np.ones((GAP, 1), np.uint8))
    dense = cv2.bilateralFilter(np.where(guessed | ~holes & (bits > VERY_ALIKE), closed, dense), 9, 2, 4)
    dense = snapped(dense, left)
    # A pixel at the edge of a surface may belong to either side.
    inside = cv2.morphologyEx(dense, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) < 2
    alike = bits < np.where(np.abs(hint - dense) < 2, ALIKE, VERY_ALIKE)
    measured = np.isfinite(_despeckled(found, both & inside & alike & (np.abs(found - dense) < 1.5), SPECKLE))

    matched, valid = (
        cv2.resize(dense, (width, height)) / scale,
        _resized(measured.view(np.uint8), (width, height)),
    )
    # Matching picks the surface. Where that is the network's, the network places it more finely.
    disparity = np.where(np.abs(learned - matched) < 0.75 / scale, learned, matched)
    valid = _verified(lit, pair.right, disparity, (valid > 0) & pair.sees(disparity), scale)
    return Disparity(disparity - pair.shift, valid)


def _verified(
    left: np.ndarray, right: np.ndarray, disparity: np.ndarray, matched: np.ndarray, scale: float
) -> np.ndarray:
    """Keep the matched pixels that have their own evidence, judged at up to twice the size of matching."""
    height, width = matched.shape
    if 2 * scale >= 1:
        return has_own_evidence(left, right, disparity, matched)
    size = max(1, round(2 * scale * width)), max(1, round(2 * scale * height))
    left, right = (cv2.resize(view, size, interpolation=cv2.INTER_AREA) for view in (left, right))
    small = _resized(disparity, size) * (size[0] / width)
    kept = has_own_evidence(left, right, small, _resized(matched.view(np.uint8), size) > 0)
    return matched & (_resized(kept.view(np.uint8), (width, height)) > 0)


def textured(view: np.ndarray) -> np.ndarray:
    """Whether a grey view varies along the rows around each pixel. In a blank sky, any match passes."""
    slope = np.abs(cv2.Sobel(view, cv2.CV_32F, 1, 0, scale=1 / 8))
    return cv2.blur(slope, (9, 9)) > MIN_SLOPE


def unlikeness(view: np.ndarray, warped: np.ndarray) -> np.ndarray:
    """[height, width]: the census bits by which two grey views differ, around each pixel."""
    bits = semiglobal.hamming(semiglobal.census(view), semiglobal.census(warped))
    return cv2.blur(bits.astype(np.float32), (7, 7))


def fill_from_background(disparity: np.ndarray) -> np.ndarray:
    """Give each hole (NaN) the smaller of its row's nearest values, as KITTI's server does."""

    def from_the_left(values: np.ndarray) -> np.ndarray:
        last = np.maximum.accumulate(np.where(np.isnan(values), 0, np.arange(values.shape[1])), 1)
        return np.take_along_axis(values, last, 1)

    return np.nan_to_num(np.fmin(from_the_left(disparity), from_the_left(disparity[:, ::-1])[:, ::-1]))


def match_exposure(
    left: np.ndarray, right: np.ndarray, disparity: np.ndarray, trust: np.ndarray
) -> np.ndarray:
    """`left`, less what exposure and vignetting make it differ from `right` by."""
    in_view = disparity < np.arange(left.shape[1])
    weights = ((trust + 0.01) * in_view + 1e-4).astype(np.float32)
    excess = cv2.subtract(left, sample_right(right, disparity), dtype=cv2.CV_32F).clip(-25, 25)
    weights = cv2.merge([weights] * 3)
    around = cv2.blur(excess * weights, (61, 61)) / cv2.blur(weights, (61, 61))
    return cv2.subtract(left, around, dtype=cv2.CV_8U)


def _survey(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The disparity that small copies of the views show without the network; 0 where they show none."""
    small = [shrink(view, min(SURVEY_SIDE, max(view.shape) // 2)) for view in (left, right)]
    none, width = np.zeros(small[0].shape[:2], np.float32), small[0].shape[1]
    levels = max(1, round(SURVEY_REACH * width))
    found = _checked(*semiglobal.match(small[0], small[1], levels, none, none), 4 * SPECKLE)
    bits, both = _compared(small[0], small[1], fill_from_background(found))
    measured = np.nan_to_num(found) * (both & (bits < ALIKE))
    return _resized(measured * (left.shape[1] / width), left.shape[1::-1])


def _checked(left: np.ndarray, right: np.ndarray, speckle: float) -> np.ndarray:
    """The left view's whole disparities; NaN where the right view's do not lead back, and on specks."""
    columns = np.arange(left.shape[1]) - np.nan_to_num(left).astype(np.intp)
    back = np.take_along_axis(right, columns.clip(0), 1)
    return _despeckled(left, (columns >= 0) & (np.abs(back - left) <= 1), speckle)


def _despeckled(disparity: np.ndarray, where: np.ndarray, speckle: float) -> np.ndarray:
    """Whole disparities in a mask, without the patches that chance would explain. The rest is NaN."""
    kept = np.where(where, disparity, -1).astype(np.int16)
    kept = cv2.filterSpeckles(kept, -1, max(49, round(speckle * kept.size)), 2)[0]
    return np.where(kept >= 0, kept, np.float32(np.nan))


def _compared(left: np.ndarray, right: np.ndarray, disparity: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The views' `unlikeness` at their matches; and where both have something to match."""
    ours, theirs = semiglobal.brightness(left), semiglobal.brightness(right)
    both = textured(ours) & (sample_right(textured(theirs).view(np.uint8), disparity) > 0)
    return unlikeness(ours, sample_right(theirs, disparity)), both


def _hidden(disparity: np.ndarray) -> np.ndarray:
    """Whether a pixel further right lands further left in the right view."""
    columns = pixels(*disparity.shape)[..., 0] - disparity
    return np.minimum.accumulate(columns[:, ::-1], 1)[:, ::-1] < columns - 0.5


def _resized(values: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    return cv2.resize(values, size, interpolation=cv2.INTER_NEAREST_EXACT)
