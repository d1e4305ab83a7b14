"""Splitting a pair's flow into the camera's motion and the objects that move by themselves.

`witnesses` decides whether the camera moved, `camera` fits its motion, and `objects` finds what departs from
that. What one pair found is handed to the next as a `History`.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from vection.runtime.flow.camera import MIN_MATCHES, CameraMotion, fit_camera, refine_homography
from vection.runtime.flow.cells import Cells, length
from vection.runtime.flow.objects import Regions, seen_by_moving_camera, seen_by_steady_camera
from vection.runtime.flow.witnesses import MIN_CONFIDENCE, CameraState, judge_camera, steady_cells

_MATCHES = 600
"""How many cells are drawn to fit a moving camera to."""
_MIN_CONFIDENT_FRACTION = 0.1
"""The fraction of the cells that must have confident flow, for a moving camera to be fitted."""
_TEXTURED_LEVELS = 16
"""The contrast above which a cell's flow is a measurement, and not the network's guess."""
_BLANK_WEIGHT = 0.25
"""How likely a blank cell is to be drawn, relative to a textured one."""
_BACKGROUND_TOLERANCE_PX = 1
"""A cell whose flow is this close to the homography is background."""
_MIN_PLANAR_FRACTION = 0.3
"""The fraction of the matches that a homography must explain, to be reported."""
_MIN_PLANAR_FRACTION_WITH_PARALLAX = 0.75
"""The same where there is parallax, so that no homography can be quite right."""
_MAX_SWAY_PX = 1
"""A camera without parallax that moves no cell further than this is treated as a fixed one."""
_MAX_TREMBLE_PX = 3
"""So is one that moves them up to this far, if its motion is unlike that of the previous pair."""
_MIN_TREMBLE_CHANGE = 0.5
"""Motion is unlike the previous pair's if it has changed by this fraction of its speed."""
_MIN_REMEMBERED_SPEED_PX = 2
"""Slower objects keep their say about the camera, or one that slowly sets off would never be noticed."""
_MEMORY_PAIRS = 25
"""For how many pairs objects stay objects while no background is seen. A mistake must not last for ever."""


class MovingObject(NamedTuple):
    """A connected region that moves by itself.

    Attributes:
        box: (x, y, width, height) in the first frame, in pixels.
        velocity: (right, down) in the image, in pixels a frame.
    """

    box: tuple[int, int, int, int]
    velocity: tuple[float, float]


class Motion(NamedTuple):
    """How the camera moved between two frames, and what moved by itself.

    Attributes:
        camera: [3, 3], the background's homography from the first frame to the second. It is None if no
            homography fits, or if the background is too blank to tell.
        moving: [height, width] bool, at the first frame's pixels.
        objects: the connected parts of `moving`, the largest first.
    """

    camera: np.ndarray | None
    moving: np.ndarray
    objects: list[MovingObject]


class History(NamedTuple):
    """What motion detection carries over from one pair of frames to the next; by default, nothing.

    Attributes:
        flow: [rows, columns, 2], the flow of its cells.
        objects: [rows, columns] uint8, not zero on objects, which get no say about the camera.
        camera: what the camera did.
        memory: for how many more pairs `objects` is believed, unless the background is seen again.
    """

    flow: np.ndarray | None = None
    objects: np.ndarray | None = None
    camera: CameraState = CameraState.UNKNOWN
    memory: int = 0


def no_motion(size: tuple[int, int]) -> Motion:
    """Return the result for a pair of (height, width) `size` about which nothing can be said."""
    return Motion(None, np.zeros(size, bool), [])


def find_motion(
    frames: Sequence[np.ndarray],
    flow: np.ndarray,
    confidence: np.ndarray,
    size: tuple[int, int],
    history: History,
) -> tuple[Motion, History]:
    """Find the camera's motion and the moving objects in one pair of frames.

    Args:
        frames: two RGB frames at the working size.
        flow: the flow between them, in working pixels.
        confidence: of that flow, from 0 to 1.
        size: the (height, width) of the original frames, in whose pixels the result is given.
        history: what this function returned for the previous pair, or `History()`.

    Returns:
        The motion, and the history for the next pair.
    """
    cells = Cells(frames, flow, confidence)
    eligible = np.ones(cells.speed.shape, bool)
    if history.objects is not None and history.memory > 0:
        eligible = cells.carried(history.objects) == 0
    state, steady_blocks = judge_camera(cells, eligible, history.camera)

    if state is CameraState.MOVING:
        found = _with_moving_camera(cells, eligible, history)
        if found is None:
            return no_motion(size), History()
        homography, regions = found
    else:
        # Before a blank wall the camera is unknown, and the objects are what moves in the image.
        homography = None
        background = np.empty(0, int)
        if state is CameraState.STEADY:
            background = steady_cells(steady_blocks, cells)
            homography = refine_homography(np.eye(3), cells.greys, steady_blocks, steady=True)
        assumed = np.eye(3) if homography is None else homography
        regions = seen_by_steady_camera(cells, assumed, background, history.flow)

    zoom = np.divide(size, flow.shape[:2])[::-1]
    mask = (regions.is_object * np.uint8(255)).take(regions.labels)
    motion = Motion(
        camera=None if homography is None else _in_full_size_pixels(homography, zoom),
        moving=cv2.resize(mask, size[::-1]) > 127,
        objects=_describe_objects(regions, cells, size, zoom),
    )
    return motion, History(
        flow=cells.flow,
        objects=mask * (cells.speed > _MIN_REMEMBERED_SPEED_PX),
        camera=state,
        memory=history.memory - 1 if state is CameraState.UNKNOWN else _MEMORY_PAIRS,
    )


def _with_moving_camera(
    cells: Cells, eligible: np.ndarray, history: History
) -> tuple[np.ndarray | None, Regions] | None:
    """Fit a moving camera to the flow at the `eligible` grid cells, and find the moving objects.

    Returns:
        The background's homography, if one describes it, and the regions; or None if no camera fits.
    """
    known = eligible & (cells.confidence > MIN_CONFIDENCE)
    if known.sum() < max(MIN_MATCHES, _MIN_CONFIDENT_FRACTION * known.size):
        return None
    texture_weights = np.where(cells.contrast > _TEXTURED_LEVELS, 1, _BLANK_WEIGHT)
    best = _draw_cells(known * cells.confidence**2 * texture_weights)
    even = _draw_cells(known)
    camera = fit_camera(cells.matches(best), cells.matches(even), cells.greys[0].shape)
    if camera is None:
        return None

    planar_ends = CameraMotion(camera.homography).nearest(cells.starts, cells.ends)
    background = length(cells.ends - planar_ends) < _BACKGROUND_TOLERANCE_PX
    has_parallax = camera.fundamental is not None
    needed = _MIN_PLANAR_FRACTION_WITH_PARALLAX if has_parallax else _MIN_PLANAR_FRACTION
    if background.ravel()[best].mean() <= needed:
        return None, seen_by_moving_camera(cells, camera, even)
    homography = refine_homography(camera.homography, cells.greys, background)
    if not has_parallax and _only_trembles(planar_ends - cells.starts, best, history):
        return homography, seen_by_steady_camera(cells, homography, best, history.flow)
    return homography, seen_by_moving_camera(cells, camera, even)


def _only_trembles(camera_flow: np.ndarray, background: np.ndarray, history: History) -> bool:
    """Return whether a camera is a fixed one that shakes, rather than one that slowly pans or travels.

    Args:
        camera_flow: [rows, columns, 2], the flow that the camera's motion causes.
        background: the flat indices of some cells that are mostly background.
        history: from the previous pair.
    """
    speed = length(camera_flow)
    if speed.max() < _MAX_SWAY_PX:
        return True
    if speed.max() > _MAX_TREMBLE_PX or history.flow is None:
        return False
    change = length(camera_flow - history.flow)
    return bool(np.median((change - _MIN_TREMBLE_CHANGE * speed).ravel()[background]) > 0)


def _draw_cells(weights: np.ndarray) -> np.ndarray:
    """Draw flat indices into an array at random, in proportion to its weights, with a fixed seed."""
    total = np.cumsum(weights, dtype=float)
    return np.searchsorted(total, np.random.default_rng(0).random(_MATCHES) * total[-1])


def _in_full_size_pixels(homography: np.ndarray, zoom: np.ndarray) -> np.ndarray:
    """Convert a homography of working pixels to frames that are (x, y) `zoom` times as large."""
    enlarging = np.vstack([np.column_stack([np.diag(zoom), (zoom - 1) / 2]), (0, 0, 1)])
    enlarged = enlarging @ homography @ np.linalg.inv(enlarging)
    return enlarged / enlarged[2, 2]


def _describe_objects(
    regions: Regions, cells: Cells, size: tuple[int, int], zoom: np.ndarray
) -> list[MovingObject]:
    """Return each object's box and median velocity in frames of (height, width) `size`, the largest first."""
    labels, stats, is_object = regions
    objects = []
    for label in sorted(np.flatnonzero(is_object), key=lambda label: -stats[label, cv2.CC_STAT_AREA]):
        x, y, width, height = stats[label, :4]
        window = np.s_[y : y + height, x : x + width]
        inside = labels[window] == label
        measured = inside & (cells.contrast[window] > _TEXTURED_LEVELS)
        velocity = np.median(cells.flow[window][measured if measured.any() else inside], 0) * zoom
        corners = np.array([[x, y], [x + width, y + height]]) * size[::-1] / labels.shape[::-1]
        top_left, bottom_right = corners.round().astype(int)
        box = np.append(top_left, bottom_right - top_left)
        objects.append(MovingObject(tuple(box.tolist()), tuple(velocity.tolist())))
    return objects
