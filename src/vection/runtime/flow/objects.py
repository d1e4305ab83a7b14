"""Finding the cells that move by themselves, once the motion of the background is known.

A cell's *departure* is the distance, in working pixels, between where its flow leads and where it would be
if it were background. Departure alone proves nothing, since a network spreads an object's flow over the
blank ground around it. So a region is an object only if the frames themselves prove that it moved.
"""

from typing import NamedTuple

import cv2
import numpy as np

from vection.runtime.flow.camera import CameraMotion
from vection.runtime.flow.cells import NEIGHBOURS_3X3, NEIGHBOURS_5X5, Cells, fits_far_better, length

_NOISE_MULTIPLE = 4
"""An object departs by this many times the background's typical departure."""
_OUTLINE_FRACTION = 0.4
"""Flow takes a few pixels to change. The outline lies where it has this fraction of the nearby peak."""
_MIN_PROVEN_CELLS = 12
"""Fewer cells could agree with a wrong flow by chance."""
_MIN_CONFIDENCE = 0.3
"""Flow with less confidence is too often wrong to count as proof."""

# For a camera that stands still or trembles.
_MIN_DEPARTURE_STEADY_PX = 0.15
"""Distant traffic moves hardly faster than this, and a still background hardly ever does."""
_CLEAR_DEPARTURE_PX = 0.5
"""A smaller departure may be the halo of an object's flow, or the wobble of a rolling shutter."""
_PARALLAX_FRACTION = 0.25
"""A trembling camera may move near things by this fraction of its own motion more than far ones."""
_EDGE_LEVELS = 16
"""The range of colour, over 3×3 cells, that makes an edge. A soft shadow has less."""
_CHANGE_RATIO = 1.3
"""An edge has changed if standing still leaves this many times the flow's photometric error."""
_CHANGE_MARGIN_LEVELS = 1
"""Grey levels that it must leave on top of that, for noise."""
_FAST_PX = 2
"""Above this departure, an edge that has not changed may still be an object's side, sliding along itself."""
_FLOW_EDGE_FRACTION = 0.5
"""The flow has an edge where the departure falls by this fraction of its peak within 5×5 cells."""
_FLOW_EDGE_MARGIN_PX = 0.5
"""The fall that is needed on top of that, so that ripples in slow flow make no edge."""
_MIN_SHARP_RIM_STEADY = 0.7
"""A region is taken whole if this fraction of its rim is an edge in the flow, since it has not spread."""
_MIN_CHANGED_RIM = 0.5
"""A blank panel is part of an object if this fraction of its outline has changed."""
_WRONG_FLOW_FRACTION = 0.2
"""A flow is wrong if its photometric error exceeds this fraction of the contrast."""
_TRUSTED_CONFIDENCE = 0.7
"""Flow this confident is kept whatever its photometric error, which a reflection may cause."""
_THICK = np.ones((7, 7), np.uint8)
"""What has not changed must be this thick, or it is a line on the ground along which the flow has spread."""
_CONFIDENCE_POWER = 3
"""Unless its motion continues from the previous pair, a cell counts as its confidence to this power."""
_SUDDEN_MOTION_WEIGHT = 1 / 3
"""It counts this much less again if the previous pair showed another motion, and nothing if it is slow."""
_MAX_VELOCITY_CHANGE = 0.5
"""A motion continues if its velocity has changed by less than this fraction of its departure."""
_MIN_PROVEN_FRACTION_STEADY = 0.05
"""The fraction of an object's cells that must be proven. It is low, since a van is mostly blank."""

# For a camera that pans or travels.
_MIN_DEPARTURE_MOVING_PX = 0.5
"""The camera's motion is itself known only to about this."""
_NOISE_PERCENTILE = 40
"""The percentile of the departures that is typical of the background, even if objects cover half the view."""
_RELATIVE_FLOW_ERROR = 0.05
"""The flow's error grows by this fraction of the background's speed."""
_SHARP_RIM_STEP = 0.8
"""A rim is sharp where the flow changes by this fraction of the peak departure within 5×5 cells."""
_MIN_SHARP_RIM_MOVING = 0.5
"""The fraction of an object's rim that must be sharp. Errors of the flow fade out, as does most parallax."""
_MIN_CONFIDENCE_WITH_PARALLAX = 0.6
"""Where parallax does make an edge, the flow is often unsure and wrong."""
_QUARTER_TURN = np.array([[0, -1.5], [1.5, 0]])
"""Turns a departure onto the epipolar line, and makes it half as long again."""
_MIN_PROVEN_FRACTION_MOVING = 0.1
"""The fraction of an object's cells that must be proven."""


class Regions(NamedTuple):
    """Connected regions of cells, and which of them are objects.

    Attributes:
        labels: [rows, columns], each cell's region. Region 0 is the background.
        stats: [regions, 5], OpenCV's left, top, width, height and area, in cells.
        is_object: [regions] bool.
    """

    labels: np.ndarray
    stats: np.ndarray
    is_object: np.ndarray


def seen_by_steady_camera(
    cells: Cells, homography: np.ndarray, background: np.ndarray, earlier_flow: np.ndarray | None
) -> Regions:
    """Find the objects in front of a camera that stands still or trembles.

    Args:
        cells: the pair's measurements.
        homography: the background's motion, in working pixels.
        background: the flat indices of some cells that are mostly background, to measure the noise on.
        earlier_flow: the flow of the previous pair's cells, if there is one.
    """
    background_ends = cv2.perspectiveTransform(cells.starts, homography)
    departure = length(cells.ends - background_ends)
    background_error = cells.photometric_error(background_ends)
    slowest = _MIN_DEPARTURE_STEADY_PX
    if background.size:
        tremble = length(
            np.subtract(*(_at(places, background) for places in (background_ends, cells.starts)))
        )
        slowest += _PARALLAX_FRACTION * float(tremble.mean())
        slowest = max(slowest, _NOISE_MULTIPLE * float(np.median(departure.ravel()[background])))
    marked = _object_outlines(cells, departure, slowest, background_error)
    count, labels, stats, _ = cv2.connectedComponentsWithStats(marked)

    proven = np.flatnonzero((marked > 0) & fits_far_better(cells.flow_error, background_error))
    weights = _proof_weights(cells, proven, departure, earlier_flow)
    owners = labels.ravel()[proven]
    is_object = np.bincount(owners, weights, count) >= _MIN_PROVEN_CELLS
    areas = stats[:, cv2.CC_STAT_AREA]
    is_object &= np.bincount(owners, minlength=count) >= _MIN_PROVEN_FRACTION_STEADY * areas
    return Regions(labels, stats, is_object)


def _object_outlines(
    cells: Cells, departure: np.ndarray, slowest: float, background_error: np.ndarray
) -> np.ndarray:
    """Return a 0/1 mask of moving objects on a coarse grid, without the ground that their flow blurs into.

    A cell counts only if its flow differs from the background's by more than `slowest` pixels.
    """
    peak = cv2.dilate(departure, NEIGHBOURS_5X5)
    departs = departure > np.maximum(slowest, _OUTLINE_FRACTION * peak)
    fall = peak - cv2.erode(departure, NEIGHBOURS_5X5)
    flow_edge = fall > _FLOW_EDGE_FRACTION * peak + _FLOW_EDGE_MARGIN_PX
    image_edge = cells.colour_range > _EDGE_LEVELS
    changed = background_error > _CHANGE_RATIO * cells.flow_error + _CHANGE_MARGIN_LEVELS
    near_change = _dilated(departs & image_edge & changed)
    walls = flow_edge | (image_edge & (near_change | (departure > _FAST_PX)))

    inside = _enclosed(departs, walls) | _with_sharp_rim(departs, flow_edge)
    inside |= _on_moving_panel(departs & (departure > _CLEAR_DEPARTURE_PX), image_edge, near_change)
    inside &= ~_has_wrong_flow(cells, background_error)
    inside = _morphed(inside, cv2.MORPH_CLOSE, NEIGHBOURS_3X3)
    # A wall reaches a cell beyond the edge that makes it.
    inside &= ~_dilated(departs & ~inside)
    inside &= near_change | _morphed(inside, cv2.MORPH_OPEN, _THICK)
    return _morphed(inside, cv2.MORPH_OPEN, NEIGHBOURS_3X3).view(np.uint8)


def _enclosed(departs: np.ndarray, walls: np.ndarray) -> np.ndarray:
    """Return the part of the mask `departs` that the mask `walls` cuts off from the background.

    `departs` marks the grid cells whose flow differs from the background's, and `walls` the edges.

    Ground over which the flow has spread is joined to the rest of the ground. An object's blank panels are
    fenced in by its edges.
    """
    count, labels = cv2.connectedComponents((~(walls & departs)).view(np.uint8), connectivity=4)
    reached = np.zeros(count, bool)
    # Only the background next to a departing cell can lead to one.
    reached[labels[_dilated(departs) & ~departs]] = True
    # Flow may spread over the whole of a blank wall, which is then known by surrounding the object.
    corners, times = np.unique(labels[[0, 0, -1, -1], [0, -1, 0, -1]], return_counts=True)
    reached[corners[(times > 2) & (corners > 0)]] = True
    return departs & ~reached.take(labels)


def _on_moving_panel(departs: np.ndarray, image_edge: np.ndarray, near_change: np.ndarray) -> np.ndarray:
    """Find the apparently moving grid cells in textureless areas whose outline has mostly changed.

    A walker's dark clothes are not enclosed, since they reach down to the foot that stands still.
    """
    count, labels = cv2.connectedComponents((~image_edge).view(np.uint8), connectivity=4)
    changed = _rim_fractions(~image_edge, near_change, labels, count)
    # Plain ground has no outline but that of the objects on it. Unlike a panel, it reaches the border.
    changed[labels[[0, -1]]] = 0
    changed[labels[:, [0, -1]]] = 0
    return departs & (changed > _MIN_CHANGED_RIM).take(labels)


def _with_sharp_rim(departs: np.ndarray, flow_edge: np.ndarray) -> np.ndarray:
    """Return the connected regions of the mask `departs` whose border lies mostly on edges in the flow."""
    count, labels = cv2.connectedComponents(departs.view(np.uint8))
    return (_rim_fractions(departs, flow_edge, labels, count) > _MIN_SHARP_RIM_STEADY).take(labels)


def _has_wrong_flow(cells: Cells, background_error: np.ndarray) -> np.ndarray:
    """Return a mask of the grid cells whose flow does not fit the two frames.

    An example is background that an object is about to cover.
    """
    proven_still = fits_far_better(background_error, cells.flow_error)
    return (
        (cells.contrast > _EDGE_LEVELS)
        & (cells.flow_error > np.float32(_WRONG_FLOW_FRACTION) * cells.contrast)
        & ~fits_far_better(cells.flow_error, background_error)
        & (proven_still | ((cells.confidence < _TRUSTED_CONFIDENCE) & cells.in_view(cells.ends)))
    )


def _proof_weights(
    cells: Cells, proven: np.ndarray, departure: np.ndarray, earlier_flow: np.ndarray | None
) -> np.ndarray:
    """Weigh, from 0 to 1, the evidence of object motion at the grid cells with the flat indices `proven`.

    A streak of rain may happen to match another in the next frame, but it was not on that course before.
    """
    confidence = cells.confidence.ravel()[proven]
    weights = confidence**_CONFIDENCE_POWER
    if earlier_flow is not None and proven.size:
        change = length(_at(cells.carried(earlier_flow), proven) - _at(cells.flow, proven))[0]
        continues = change < _MAX_VELOCITY_CHANGE * departure.ravel()[proven]
        weights *= _SUDDEN_MOTION_WEIGHT * (departure.ravel()[proven] > _CLEAR_DEPARTURE_PX)
        weights[continues & (confidence > _MIN_CONFIDENCE)] = 1
    return weights


def seen_by_moving_camera(cells: Cells, camera: CameraMotion, background: np.ndarray) -> Regions:
    """Find the objects in front of a camera that pans or travels.

    Unexplained parallax looks like motion here, so an object must also end at a sharp edge in the flow.

    Args:
        cells: the pair's measurements.
        camera: the camera's motion, in working pixels.
        background: the flat indices of some cells that are mostly background, to measure the noise on.
    """
    background_ends = camera.nearest(cells.starts, cells.ends)
    departure = length(cells.ends - background_ends)
    noise = float(np.percentile(departure.ravel()[background], _NOISE_PERCENTILE))
    slowest = max(_MIN_DEPARTURE_MOVING_PX, _NOISE_MULTIPLE * noise)
    limit = slowest + _RELATIVE_FLOW_ERROR * length(background_ends - cells.starts)
    peak = cv2.dilate(departure, NEIGHBOURS_5X5)
    marked = _morphed(departure > np.maximum(limit, _OUTLINE_FRACTION * peak), cv2.MORPH_OPEN, NEIGHBOURS_3X3)
    count, labels, stats, _ = cv2.connectedComponentsWithStats(marked.view(np.uint8))
    is_object = np.arange(count) > 0
    if is_object.any():
        step = length(cv2.morphologyEx(cells.flow, cv2.MORPH_GRADIENT, NEIGHBOURS_5X5))
        sharp = _rim_fractions(marked, step > _SHARP_RIM_STEP * peak, labels, count)
        proven = np.bincount(labels[_proven_against(camera, cells, background_ends)], minlength=count)
        needed = np.maximum(_MIN_PROVEN_CELLS, _MIN_PROVEN_FRACTION_MOVING * stats[:, cv2.CC_STAT_AREA])
        is_object &= (sharp >= _MIN_SHARP_RIM_MOVING) & (proven >= needed)
    return Regions(labels, stats, is_object)


def _proven_against(camera: CameraMotion, cells: Cells, background_ends: np.ndarray) -> np.ndarray:
    """Return a mask of where the flow fits the frames far better than the camera's motion alone can."""
    background_error = cells.photometric_error(background_ends)
    min_confidence = _MIN_CONFIDENCE
    if camera.fundamental is not None:
        min_confidence = _MIN_CONFIDENCE_WITH_PARALLAX
        # Along a straight edge, another depth may explain the frames as well.
        along = cv2.transform(cells.ends - background_ends, _QUARTER_TURN)
        for other_depth in (background_ends + along, background_ends - along):
            background_error = np.minimum(background_error, cells.photometric_error(other_depth))
    return (
        (cells.confidence > min_confidence)
        & cells.in_view(cells.ends)
        & cells.in_view(background_ends)
        & fits_far_better(cells.flow_error, background_error)
    )


def _rim_fractions(marked: np.ndarray, chosen: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    """Return, for each labelled region of a mask, the fraction of its border that lies in `chosen`."""
    rim = marked & _dilated(~marked)
    rims = np.bincount(labels[rim], minlength=count)
    return np.bincount(labels[rim & chosen], minlength=count) / np.maximum(rims, 1)


def _at(vectors: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """Pick vectors from a [rows, columns, 2] array by their flat indices, as [1, N, 2]."""
    return vectors.reshape(1, -1, 2).take(indices, 1)


def _dilated(mask: np.ndarray) -> np.ndarray:
    """Grow a bool mask by one cell."""
    return _morphed(mask, cv2.MORPH_DILATE, NEIGHBOURS_3X3)


def _morphed(mask: np.ndarray, operation: int, kernel: np.ndarray) -> np.ndarray:
    """Apply one of OpenCV's morphological operations to a bool mask."""
    return cv2.morphologyEx(mask.view(np.uint8), operation, kernel).view(bool)
