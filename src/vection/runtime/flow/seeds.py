"""The points at which tracks start: as a caller gives them, or spread over a box or a mask."""

from typing import Any

import cv2
import numpy as np

from vection.core.console import VectionError
from vection.formats.images import check_same_size
from vection.geometry.image.warping import in_frame, pixels

MAX_POINTS = 20_000
SPREAD = 100
"""About how many points a box or a mask gets."""


def seeds(frame: np.ndarray, index: int, points: Any, box: Any, mask: Any) -> np.ndarray:
    """[N, 3]: (frame, x, y). `frame` is the latest, and `index` its number. The rest is `Tracker.add`'s."""
    given = _numbers(points, "points must be numbers: [N, 2], (x, y) in pixels")
    if given.shape[1:] not in ((2,), (3,), (1, 2)) and given.size:  # OpenCV's corners are [N, 1, 2].
        raise VectionError(
            f"points must be [N, 2], (x, y), or [N, 3], (frame, x, y); not {list(given.shape)}"
        )
    parts = [given if given.shape[1:] == (3,) else given.reshape(-1, 2)]
    parts += [] if box is None else [_spread(_box_as_mask(box, frame), frame)]
    parts += [] if mask is None else [_spread(np.asarray(mask), frame)]
    found = np.vstack([part if part.shape[1] == 3 else np.insert(part, 0, index, 1) for part in parts])
    if len(found) > MAX_POINTS:
        raise VectionError(f"{len(found):,} points are more than the {MAX_POINTS:,} that can be tracked")
    starts = found[:, 0]
    if (wrong := starts[(starts != starts.round()) | (starts < index) | (starts > 2**53)]).size:
        raise VectionError(f"a point's frame must be a whole number from {index}, not {wrong[0]:g}")
    if (outside := found[~in_frame(frame, *found.T[1:])]).size:
        start, x, y = outside[0]
        raise VectionError(
            f"the point x={x:g}, y={y:g} is not in {'its' if start else 'the first'} frame, which is "
            f"{frame.shape[1]} wide and {frame.shape[0]} high"
        )
    return found


def _numbers(given: Any, complaint: str) -> np.ndarray:
    try:
        return np.asarray(given, float)
    except (TypeError, ValueError):
        raise VectionError(complaint) from None


def _box_as_mask(given: Any, frame: np.ndarray) -> np.ndarray:
    complaint = "a box must be four numbers of pixels: x, y, width and height"
    if (box := _numbers(given, complaint)).shape != (4,):
        raise VectionError(complaint)
    places = pixels(*frame.shape[:2])
    return ((places >= box[:2]) & (places < box[:2] + box[2:])).all(-1)


def _spread(mask: np.ndarray, frame: np.ndarray) -> np.ndarray:
    """[N, 2]: a grid over what is not black. A JPEG file's specks count as black."""
    if mask.ndim not in (2, 3) or mask.dtype.kind not in "buif":
        raise VectionError(
            f"a mask must be an array of [height, width], not {mask.dtype} of {list(mask.shape)}"
        )
    check_same_size({"the frame": frame, "the mask": mask})
    levels = np.atleast_3d(mask)[..., :3].max(-1)
    marked = (levels > levels.max() / 4).view(np.uint8)
    if not marked.any():
        raise VectionError("the box or the mask covers nothing of the frame")
    left, top, width, height = cv2.boundingRect(marked)
    widest = max(1, round(np.sqrt(marked.sum() / SPREAD)))
    for spacing in range(widest, 0, -1):  # A grid may miss a thin shape.
        grid = np.s_[
            top + (height - 1) % spacing // 2 :: spacing, left + (width - 1) % spacing // 2 :: spacing
        ]
        if (found := pixels(*marked.shape)[grid][marked[grid] > 0]).size:
            break
    return found.astype(float)
