"""Estimate disparity with a network and semi-global matching together.

The network bridges what has no texture, and places a surface to a fraction of a pixel. Matching searches
each whole row, and so finds what is thin or near. What the right view does not confirm is filled in.
"""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from vection.geometry.rig.aligning import Pair
from vection.runtime.sceneflow import semiglobal
from vection.runtime.sceneflow.comparing import MAX_CENSUS_BITS, compare_stereo, match_exposure, textured
from vection.runtime.sceneflow.edges import snap_to_colour_edges
from vection.runtime.sceneflow.evidence import has_own_evidence
from vection.runtime.sceneflow.holes import despeckled, fill_from_background, left_right_checked, occluded
from vection.runtime.sceneflow.planes import resized, resized_mask, scaled_size, shrunk, where
from vection.runtime.sceneflow.two_cores import at_once

MAX_CELLS = 2**27
"""The largest cost volume, in pixels times disparities at three bytes each. Larger views are shrunk."""
SPECKLE_FRACTION = 1 / 2000
"""A patch of disparity that is smaller than this fraction of the view is taken for noise."""

SURVEY_SIDE_PX = 224
"""The longer side of the small views in which near objects are looked for. It keeps that search cheap."""
QUICK_SURVEY_SIDE_PX = 160
"""The same when the views are matched at a reduced size, as with `fast`. It takes half the time."""
SURVEY_REACH_FRACTION = 0.75
"""The fraction of the width that the survey searches. Beyond that, the views share too little to match."""
SURVEY_SPECKLE_FRACTION = 4 * SPECKLE_FRACTION
"""The survey's speckle size. It is larger, because so wide a search finds more matches by chance."""

DISPARITY_MARGIN = 1.1
"""Estimates of disparity are allowed to fall short by this factor."""
MIN_CONFIDENCE = 0.5
"""The network's confidence above which its estimate is believed."""
NEAREST_PERCENTILE = 99.5
"""The percentile of the network's disparities that is taken as the nearest, which ignores stray pixels."""
MIN_RANGE_FRACTION = 1 / 16
"""At least this fraction of the width is searched, in case both estimates missed a near object."""
RANGE_MARGIN_PX = 4
"""This much is added to the search range, so that the best match does not lie at its very end."""

SAME_SURFACE_PX = 0.75
"""The network and matching mean the same place if they are this close: rounding and a little noise."""
STRICT_CENSUS_BITS = 5
"""The census distance, in bits of 24, that a match must stay under to stand without other support."""
MAX_GAP_ROWS = 21
"""Unconfirmed pixels between nearer parts this close, as on a car's blank roof, take their disparity."""
SMOOTHING_WINDOW_PX = 9
"""The side of the bilateral filter that turns steps of whole pixels into slopes."""
SMOOTHING_DISPARITY_PX = 2
"""Its standard deviation in disparity. Larger steps are edges, and stay."""
SMOOTHING_DISTANCE_PX = 4
"""Its standard deviation in the image, which about fills the window."""

MIN_EDGE_STEP_PX = 2
"""A pixel with such a step in disparity among its neighbours is on an edge, and may be on either side."""
HINT_SUPPORT_PX = 2
"""The network supports a match that is this close to its own estimate."""
MAX_CORRECTION_PX = 1.5
"""A pixel that the filters moved further than this from its own match is no longer measured."""
MAX_CHECK_ENLARGEMENT = 2
"""Each pixel's own evidence is checked at up to this many times the size of matching. At a larger size, the
disparity would be too coarse to compare single pixels."""


class Disparity(NamedTuple):
    """The result of stereo matching.

    Attributes:
        disparity: [height, width] float32, in pixels, dense.
        valid: [height, width] bool, whether the right view confirms it.
    """

    disparity: np.ndarray
    valid: np.ndarray


def estimate_disparity(
    pair: Pair, run_network: Callable[[], tuple[np.ndarray, np.ndarray]], scale: float = 1
) -> Disparity:
    """Match a rectified pair, guided by a network's estimate.

    Args:
        pair: the two views.
        run_network: returns the network's disparity in pixels, and its confidence from 0 to 1. Each is
            [height, width].
        scale: the largest fraction of the views' width at which to match.
    """
    # The network releases the GIL for its whole run, so the survey's many short calls are free beside it.
    estimate, surveyed = at_once(run_network, lambda: _survey(pair.left, pair.right, scale))
    learned, confidence = estimate
    learned = np.nan_to_num(learned, posinf=0).clip(0).astype(np.float32, copy=False)
    exposed = match_exposure(pair.left, pair.right, learned, confidence)
    search_range = _search_range(learned, confidence, surveyed)

    size = _matching_size(learned.shape, search_range, scale)
    scale = size[0] / learned.shape[1]
    recorded, left, right = (shrunk(view, size) for view in (pair.left, exposed, pair.right))
    hint = resized(learned * scale, size)
    matched = _match(left, right, hint, resized(confidence, size), search_range * scale)

    dense = fill_from_background(matched)
    distance, both_textured = compare_stereo(left, right, dense)
    # Matching the exposure leaves a slope on glare, so the view must also have texture as it was recorded.
    both_textured &= textured(semiglobal.brightness(recorded))
    # Where occlusion does not explain a hole, the background is only a guess.
    unexplained = np.isnan(matched) & ~occluded(dense)
    poorly_matched = np.isfinite(matched) & (distance > STRICT_CENSUS_BITS)
    dense = _bridge_gaps(dense, unexplained | poorly_matched)
    dense = cv2.bilateralFilter(dense, SMOOTHING_WINDOW_PX, SMOOTHING_DISPARITY_PX, SMOOTHING_DISTANCE_PX)
    dense = snap_to_colour_edges(dense, left)
    measured = _confirmed_by_windows(matched, dense, hint, distance, both_textured)

    full_size = (learned.shape[1], learned.shape[0])
    disparity = _prefer_network(cv2.resize(dense, full_size) / scale, learned)
    valid = resized_mask(measured, full_size) & pair.sees(disparity)
    valid = _confirmed_by_own_evidence(exposed, pair.right, disparity, valid, scale)
    return Disparity(disparity - pair.shift, valid)


def _survey(left: np.ndarray, right: np.ndarray, scale: float) -> float:
    """Match small copies of the views over most of their width, to find near objects without the network.

    Args:
        scale: as for `estimate_disparity`. Under 1, the copies are smaller too.

    Returns:
        The largest disparity that was found, in the pixels of the views given; or 0.
    """
    side = SURVEY_SIDE_PX if scale == 1 else QUICK_SURVEY_SIDE_PX
    size = scaled_size(left.shape, min(side / max(left.shape), 1 / 2))
    small_left, small_right = (shrunk(view, size) for view in (left, right))
    small_width = small_left.shape[1]
    no_hint = np.zeros(small_left.shape[:2], np.float32)
    levels = max(1, round(SURVEY_REACH_FRACTION * small_width))
    from_left, from_right = semiglobal.match(small_left, small_right, levels, no_hint, no_hint)
    matched = left_right_checked(from_left, from_right, SURVEY_SPECKLE_FRACTION)
    return float(np.nan_to_num(matched).max()) * left.shape[1] / small_width


def _search_range(learned: np.ndarray, confidence: np.ndarray, surveyed: float) -> float:
    """Choose the largest disparity to search, in pixels, from the network's estimate and the survey's."""
    width = learned.shape[1]
    believed = (learned * (confidence > MIN_CONFIDENCE))[::2, ::2]
    nearest = max(float(np.percentile(believed, NEAREST_PERCENTILE)), surveyed)
    return min(width, max(DISPARITY_MARGIN * nearest, MIN_RANGE_FRACTION * width) + RANGE_MARGIN_PX)


def _matching_size(shape: tuple[int, ...], search_range: float, scale: float) -> tuple[int, int]:
    """Choose the (width, height) at which to match: at most `scale`, and so that the cost volume fits."""
    height, width = shape
    fits_levels = semiglobal.MAX_LEVELS / search_range
    fits_memory = (MAX_CELLS / (height * width * search_range)) ** (1 / 3)
    return scaled_size(shape, min(scale, fits_levels, fits_memory))


def _match(
    left: np.ndarray, right: np.ndarray, hint: np.ndarray, confidence: np.ndarray, search_range: float
) -> np.ndarray:
    """Find each pixel's whole disparity by semi-global matching; NaN where the left-right check fails."""
    levels = min(round(search_range) + 1, semiglobal.MAX_LEVELS, left.shape[1])
    # Squaring the confidence leaves a doubtful hint almost without effect.
    from_left, from_right = semiglobal.match(left, right, levels, hint, confidence**2)
    return left_right_checked(from_left, from_right, SPECKLE_FRACTION)


def _prefer_network(matched: np.ndarray, learned: np.ndarray) -> np.ndarray:
    """Use the network's finer disparity where it finds the same surface as semi-global matching."""
    return where(np.abs(learned - matched) < SAME_SURFACE_PX, learned, matched)


def _bridge_gaps(dense: np.ndarray, doubtful: np.ndarray) -> np.ndarray:
    """Give doubtful pixels the disparity of a nearer surface that lies closely above and below them."""
    closed = cv2.morphologyEx(dense, cv2.MORPH_CLOSE, np.ones((MAX_GAP_ROWS, 1), np.uint8))
    return where(doubtful, closed, dense)


def _confirmed_by_windows(
    matched: np.ndarray, dense: np.ndarray, hint: np.ndarray, distance: np.ndarray, both_textured: np.ndarray
) -> np.ndarray:
    """Find the pixels whose final disparity is their own match, in a window that looks alike in both views.

    Args:
        matched: whole disparities that passed the left-right check, and NaN elsewhere.
        dense: the final disparity.
        hint: the network's disparity.
        distance: the census distance of each pixel from its match, in bits.
        both_textured: whether the pixel and its match have texture.
    """
    off_edges = cv2.morphologyEx(dense, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) < MIN_EDGE_STEP_PX
    supported = np.abs(hint - dense) < HINT_SUPPORT_PX
    alike = (distance < STRICT_CENSUS_BITS) | (supported & (distance < MAX_CENSUS_BITS))
    unmoved = np.abs(matched - dense) < MAX_CORRECTION_PX
    return np.isfinite(despeckled(matched, both_textured & off_edges & alike & unmoved, SPECKLE_FRACTION))


def _confirmed_by_own_evidence(
    left: np.ndarray, right: np.ndarray, disparity: np.ndarray, valid: np.ndarray, scale: float
) -> np.ndarray:
    """Remove from `valid` the pixels whose disparity is confirmed only by their neighbours.

    `scale` is the fraction of the views' width at which they were matched.
    """
    height, width = valid.shape
    check_scale = MAX_CHECK_ENLARGEMENT * scale
    if check_scale >= 1:
        return has_own_evidence(left, right, disparity, valid)
    size = scaled_size(valid.shape, check_scale)
    small_disparity = resized(disparity, size) * (size[0] / width)
    kept = has_own_evidence(
        shrunk(left, size), shrunk(right, size), small_disparity, resized_mask(valid, size)
    )
    return valid & resized_mask(kept, (width, height))
