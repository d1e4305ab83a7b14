"""Choosing the points at which tracks start: as a caller gives them, or spread over a box or a mask."""

from typing import Any

import cv2
import numpy as np

from vection.core.console import VectionError
from vection.formats.images import check_same_size
from vection.geometry.image.warping import in_frame, pixels

MAX_POINTS = 20_000
"""The most points that can be added at once. Each costs memory and time in every frame."""
POINTS_PER_REGION = 100
"""About how many points a box or a mask gets."""
_MAX_FRAME_INDEX = 2**53
"""The largest whole number that a float holds exactly."""
_MASK_THRESHOLD = 1 / 4
"""A mask marks what is brighter than this fraction of its maximum, which leaves out JPEG's artefacts."""


def starting_points(frame: np.ndarray, index: int, points: Any, box: Any, mask: Any) -> np.ndarray:
    """Check what a caller gave to `Tracker.add`, and turn it into one table of points.

    Args:
        frame: the tracker's latest frame.
        index: of that frame.
        points, box, mask: as for `Tracker.add`.

    Returns:
        [N, 3]: the index of the frame in which each point starts, its x and its y.
    """
    given = _as_numbers(points, "points must be numbers: [N, 2], (x, y) in pixels")
    if given.shape[1:] not in ((2,), (3,), (1, 2)) and given.size:  # OpenCV's corners are [N, 1, 2].
        raise VectionError(
            f"points must be [N, 2], (x, y), or [N, 3], (frame, x, y); not {list(given.shape)}"
        )
    parts = [given if given.shape[1:] == (3,) else given.reshape(-1, 2)]
    if box is not None:
        parts.append(_grid_on_mask(_box_as_mask(box, frame), frame))
    if mask is not None:
        parts.append(_grid_on_mask(np.asarray(mask), frame))
    found = np.vstack([part if part.shape[1] == 3 else np.insert(part, 0, index, 1) for part in parts])
    _check_points(found, frame, index)
    return found


def _check_points(points: np.ndarray, frame: np.ndarray, index: int) -> None:
    """Refuse [N, 3] points that are too many, start before frame `index`, or lie outside the frame."""
    if len(points) > MAX_POINTS:
        raise VectionError(f"{len(points):,} points are more than the {MAX_POINTS:,} that can be tracked")
    starts = points[:, 0]
    wrong = starts[(starts != starts.round()) | (starts < index) | (starts > _MAX_FRAME_INDEX)]
    if wrong.size:
        raise VectionError(f"a point's frame must be a whole number from {index}, not {wrong[0]:g}")
    outside = points[~in_frame(frame, *points.T[1:])]
    if outside.size:
        start, x, y = outside[0]
        raise VectionError(
            f"the point x={x:g}, y={y:g} is not in {'its' if start else 'the first'} frame, which is "
            f"{frame.shape[1]} wide and {frame.shape[0]} high"
        )


def _as_numbers(given: Any, complaint: str) -> np.ndarray:
    """Convert a caller's value to an array of floats, or raise an error with this message."""
    try:
        return np.asarray(given, float)
    except (TypeError, ValueError):
        raise VectionError(complaint) from None


def _box_as_mask(given: Any, frame: np.ndarray) -> np.ndarray:
    """Return a bool mask of the frame's pixels that lie in an (x, y, width, height) box."""
    complaint = "a box must be four numbers of pixels: x, y, width and height"
    box = _as_numbers(given, complaint)
    if box.shape != (4,):
        raise VectionError(complaint)
    places = pixels(*frame.shape[:2])
    return ((places >= box[:2]) & (places < box[:2] + box[2:])).all(-1)


def _grid_on_mask(mask: np.ndarray, frame: np.ndarray) -> np.ndarray:
    """Return [N, 2]: the (x, y) of a regular grid of points on the part of a mask that is not black."""
    if mask.ndim not in (2, 3) or mask.dtype.kind not in "buif":
        raise VectionError(
            f"a mask must be an array of [height, width], not {mask.dtype} of {list(mask.shape)}"
        )
    check_same_size({"the frame": frame, "the mask": mask})
    levels = np.atleast_3d(mask)[..., :3].max(-1)
    marked = (levels > levels.max() * _MASK_THRESHOLD).view(np.uint8)
    if not marked.any():
        raise VectionError("the box or the mask covers nothing of the frame")
    left, top, width, height = cv2.boundingRect(marked)
    widest_spacing = max(1, round(np.sqrt(marked.sum() / POINTS_PER_REGION)))
    # A grid may miss a thin shape altogether, and then a finer one is tried.
    for spacing in range(widest_spacing, 0, -1):
        first_row = top + (height - 1) % spacing // 2
        first_column = left + (width - 1) % spacing // 2
        grid = np.s_[first_row::spacing, first_column::spacing]
        found = pixels(*marked.shape)[grid][marked[grid] > 0]
        if found.size:
            break
    return found.astype(float)
