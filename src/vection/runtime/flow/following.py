"""Moving tracked points on by one frame.

1. A point goes with the flow of the pixels near it that look and move as it does. That keeps it on its
   object at an edge, and behind what covers it.
2. Adding up flow would add up its errors, so the point is then aligned with the patch that was around it at
   the start, as in Shi and Tomasi's tracker (1994).
3. If that fails, as on what bends, it is aligned with its patch in the previous frame, and learned again.
4. If that fails too, its patch is searched for nearby. Meanwhile it is visible while it keeps its colour.
"""

from typing import NamedTuple

import cv2
import numpy as np

from vection.geometry.image.warping import in_frame, pixels, sample, spiral
from vection.runtime.flow import patches
from vection.runtime.flow.photometry import exposure, sparse_grid

PATIENCE_FRAMES = 30
"""For how long a point that has been lost is looked for."""
POINT_STATE = np.dtype(
    [
        ("number", int),  # Its place in the order in which the points were added.
        ("start", int),  # The index of its first frame.
        ("pose", np.float32, (2, 3)),  # Of its patch. The first column is its place.
        ("velocity", np.float32, 2),  # Relative to the whole frame's, which jumps when the camera shakes.
        ("colour", np.float32, 3),
        ("patch", np.float32, patches.SIDE**2),
        ("unmatched", int),  # Frames since its patch was found.
        ("hidden", int),  # Frames since it was visible.
        ("shot", int),  # It is followed only while this shot is shown.
    ]
)
"""What is known about one point. A `state` is an array of these."""

_COLOUR_SMOOTHING_PX = 0.6
"""The deviation of the Gaussian that keeps sensor noise out of a point's colour."""

# A neighbour counts for less as it exceeds each of these.
_NEIGHBOURS = spiral(count=128, reach=48, power=1.5)
"""[2, neighbours]: the (x, y) offsets at which the flow is read. The first is the point itself."""
_NEIGHBOUR_COLOUR_LEVELS = 20
"""The usual difference in colour between two pixels of one object."""
_NEIGHBOUR_DISTANCE_PX = 8
"""The usual distance between them."""
_ACCELERATION_PX = 3
"""The usual change in a visible point's velocity from one frame to the next."""
_HIDDEN_ACCELERATION_PX = 1
"""The same for a hidden point. It is lower, or what covers the point would carry it off."""
_ROUGHNESS_PX = 1.5
"""The usual range of the flow over 3×3 pixels. More means an object's edge, where two motions blend."""
_RELATIVE_FLOW_VARIANCE = 0.01
"""Tolerances on the flow grow with its speed: this is the variance that each px² of it adds."""

_PATCH_FLOW_SPREAD_PX = 0.5
"""Pixels of a patch whose flow differs from the point's by more probably lie on another object."""
_MAX_DISTANCE_TO_FIRST_PATCH = 0.15
"""The `patches.Match.distance` up to which a point is taken to match the patch that it learned."""
_MAX_DISTANCE_TO_LAST_PATCH = 0.2
"""The same for its patch in the previous frame."""
_MAX_DISTANCE_AFTER_SEARCH = 0.1
"""The same after a search. It is stricter, since a search has many chances to be wrong."""
_MAX_STRETCH = 1.6
"""A patch that has grown or shrunk by more is too unlike its pixels, and is learned again."""
_SEARCH_REACH_PX = 12
"""How far from its guessed place a lost point is searched for."""
_MIN_SEARCH_CONTRAST_LEVELS = 2 * patches.NOISE_LEVELS
"""A patch with a smaller standard deviation would be found anywhere."""

_MAX_COLOUR_CHANGE_LEVELS = 50
"""A point is not visible if its pixel differs from its colour by more."""
_MAX_FLOW_DIFFERENCE_PX = 2
"""Nor is an unmatched point visible if the flow at its pixel differs from its own motion by more."""
_COLOUR_LEARNING_RATE = 0.1
"""The fraction by which a matched point's colour moves towards its pixel's in each frame."""
_VELOCITY_INERTIA = 0.5
"""The weight of an unmatched point's old velocity, against that of its neighbours' flow."""


class View(NamedTuple):
    """A frame, in the three forms in which the tracker reads it.

    Attributes:
        frame: [height, width, 3] RGB uint8.
        colours: the same, smoothed.
        image: as `patches.grey_and_gradients`.
    """

    frame: np.ndarray
    colours: np.ndarray
    image: np.ndarray

    @classmethod
    def of(cls, frame: np.ndarray) -> "View":
        """Prepare an RGB uint8 frame for tracking."""
        colours = cv2.GaussianBlur(frame, (0, 0), _COLOUR_SMOOTHING_PX)
        return cls(frame, colours, patches.grey_and_gradients(frame))


class _Pair:
    """Two consecutive frames, with what is measured once for all points.

    Attributes:
        old, new: the frames.
        flow: [height, width, 2], from the old frame to the new.
        roughness: [height, width, 2], the range of the flow over 3×3 pixels.
        shake: (right, down), the median flow of the whole frame.
    """

    def __init__(self, old: View, new: View, flow: np.ndarray) -> None:
        """Measure the flow's roughness and median, and the change in exposure."""
        self.old, self.new = old, new
        self.flow = flow
        self.roughness = cv2.morphologyEx(flow, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
        grid = sparse_grid(flow)
        self.shake = np.median(flow[grid], (0, 1))
        x, y = cv2.split((pixels(*flow.shape[:2])[grid] + flow[grid]).round())
        self._gain, self._offset = exposure(old.image[grid][..., 0], sample(new.image, x, y)[..., 0])

    def relit(self, levels: np.ndarray) -> np.ndarray:
        """Convert levels of the old frame to the exposure of the new one."""
        return (np.float32(self._gain) * levels + np.float32(self._offset)).clip(0, 255)


def advance_points(state: np.ndarray, old: View, new: View, flow: np.ndarray) -> np.ndarray:
    """Move points from the `old` frame to the `new` one along `flow`. It changes `state`, and returns it."""
    pair = _Pair(old, new, flow)
    state["patch"] = pair.relit(state["patch"])
    state["colour"] = pair.relit(state["colour"])
    start = places(state)
    was_matched = state["unmatched"] == 0
    motion, expected, own_flow = _follow_neighbours(state, pair)

    old_poses = state["pose"].copy()
    state["pose"][..., 0] += motion
    state["unmatched"] += 1
    rows = np.flatnonzero(was_matched)
    match = _align(pair, state["patch"][rows], old_poses[rows], motion[rows])
    _accept(state, rows, match, _MAX_DISTANCE_TO_FIRST_PATCH, new)
    _match_previous_frame(state, pair, start, motion)
    _search_for_lost(state, new)

    end = places(state)
    matched = state["unmatched"] == 0
    moves_with_its_pixel = _squared_length(own_flow - motion) < _MAX_FLOW_DIFFERENCE_PX**2
    seems_visible = _has_its_colour(state, end, new) & moves_with_its_pixel
    visible = matched | (seems_visible & (state["hidden"] <= PATIENCE_FRAMES))
    state["hidden"] = np.where(visible, 0, state["hidden"] + 1)
    state["colour"] += _COLOUR_LEARNING_RATE * matched[:, None] * (colours_at(new, end) - state["colour"])
    guess = motion + _VELOCITY_INERTIA * (expected - motion)
    state["velocity"] = np.where((was_matched & matched)[:, None], end - start, guess) - pair.shake
    return state


def _follow_neighbours(state: np.ndarray, pair: _Pair) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Estimate each point's motion from the flow of the nearby pixels that resemble it.

    Returns:
        [N, 2] each: that motion; the motion that its velocity predicted; and the flow at its own pixel.
    """
    x, y = places(state).T[..., None] + _NEIGHBOURS[:, None]
    flows = sample(pair.flow, x, y)
    colours = pair.relit(sample(pair.old.colours, x, y))
    colours_after = sample(pair.new.colours, x + flows[..., 0], y + flows[..., 1])
    has_no_velocity = np.isnan(state["velocity"][:, :1])
    expected = np.where(has_no_velocity, flows[:, 0], state["velocity"] + pair.shake)
    acceleration = np.select(
        [has_no_velocity, state["hidden"][:, None] == 0], [np.inf, _ACCELERATION_PX], _HIDDEN_ACCELERATION_PX
    )
    usual_roughness = _ROUGHNESS_PX**2 + _RELATIVE_FLOW_VARIANCE * _squared_length(flows)
    squared_deviations = (
        _squared_length(colours - state["colour"][:, None]) / _NEIGHBOUR_COLOUR_LEVELS**2,
        _squared_length(flows - expected[:, None]) / acceleration**2,
        _squared_length(sample(pair.roughness, x, y)) / usual_roughness,
        _squared_length(_NEIGHBOURS.T) / _NEIGHBOUR_DISTANCE_PX**2,
        _squared_length(colours_after - colours) / _NEIGHBOUR_COLOUR_LEVELS**2,
    )
    # This is the product of 1 / (1 + deviation²)², whose long tail leaves some weight if no neighbour fits.
    weights = np.exp(-2 * sum(map(np.log1p, squared_deviations)))
    return _consensus(flows, weights), expected, flows[:, 0]


def _consensus(flows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return each point's weighted mean of its neighbours' flows, with outliers weighted down.

    An outlier is far from the flow with the largest weight. `flows` is [N, neighbours, 2], and the result is
    [N, 2].
    """
    best = np.take_along_axis(flows, weights.argmax(1)[:, None, None], 1)
    weights = weights / np.square(1 + _squared_length(flows - best))
    return (flows * weights[..., None]).sum(1) / weights.sum(1, keepdims=True)


def _align(pair: _Pair, wanted: np.ndarray, old_poses: np.ndarray, motion: np.ndarray) -> patches.Match:
    """Find patches in the new frame, using only the pixels that move with their point.

    Args:
        pair: the two frames.
        wanted: [N, SIDE²], the patches' brightness.
        old_poses: [N, 2, 3], in the old frame.
        motion: [N, 2], how far the points are thought to have moved.
    """
    differences = np.dstack(
        [patches.cut(pair.flow, old_poses) - motion[:, None], patches.cut(pair.roughness, old_poses)]
    )
    allowed = _PATCH_FLOW_SPREAD_PX**2 * (1 + _RELATIVE_FLOW_VARIANCE * _squared_length(motion[:, None]))
    support = (1 + _squared_length(np.nan_to_num(differences)) / allowed) ** -2
    guess = np.dstack([old_poses[..., 0] + motion, old_poses[..., 1:]])
    return patches.align(pair.new.image, wanted, guess, support)


def _match_previous_frame(state: np.ndarray, pair: _Pair, start: np.ndarray, motion: np.ndarray) -> None:
    """Find lost tracked points again by matching the patch that was around each in the previous frame.

    `start` has their places in that frame. A point that is found takes its new patch as its template.
    """
    just_lost = state["unmatched"] == 1
    outgrew_its_patch = (state["unmatched"] > PATIENCE_FRAMES) & (state["hidden"] == 0)
    rows = np.flatnonzero(just_lost | outgrew_its_patch)
    poses = patches.upright(start[rows])
    match = _align(pair, pair.relit(patches.cut(pair.old.image, poses)[..., 0]), poses, motion[rows])
    learn_patches(state, _accept(state, rows, match, _MAX_DISTANCE_TO_LAST_PATCH, pair.new), pair.new)


def _search_for_lost(state: np.ndarray, view: View) -> None:
    """Search for the patches of recently lost points around their guessed places."""
    recently_lost = (state["unmatched"] > 0) & (state["unmatched"] <= PATIENCE_FRAMES)
    rows = np.flatnonzero(recently_lost & in_frame(view.frame, *places(state).T))
    rows = rows[np.nanstd(state["patch"][rows], -1) > _MIN_SEARCH_CONTRAST_LEVELS]
    if not rows.size:
        return
    lost = state[rows]
    guess = np.array(
        [patches.search(view.image, one["patch"], one["pose"], _SEARCH_REACH_PX) for one in lost]
    )
    match = patches.align(view.image, lost["patch"], guess, np.ones_like(lost["patch"]))
    _accept(state, rows, match, _MAX_DISTANCE_AFTER_SEARCH, view)


def _accept(
    state: np.ndarray, rows: np.ndarray, match: patches.Match, max_distance: float, view: View
) -> np.ndarray:
    """Move tracked points to where their patches were found, if the match is good enough.

    It returns the rows of `state` that it changed.
    """
    most_stretch, least_stretch = np.linalg.svd(match.pose[..., 1:], compute_uv=False).T
    good = (match.distance < max_distance) & _has_its_colour(state[rows], match.pose[..., 0], view)
    good &= (most_stretch < _MAX_STRETCH) & (least_stretch > 1 / _MAX_STRETCH)
    state["pose"][rows[good]] = match.pose[good]
    state["unmatched"][rows[good]] = 0
    return rows[good]


def learn_patches(state: np.ndarray, rows: np.ndarray, view: View) -> None:
    """Store, for the tracked points in `rows`, the image patch now around each as its template."""
    poses = patches.upright(places(state[rows]))
    state["pose"][rows] = poses
    state["patch"][rows] = patches.cut(view.image, poses)[..., 0]


def _has_its_colour(state: np.ndarray, at: np.ndarray, view: View) -> np.ndarray:
    """Return whether each of the [N, 2] places `at` is in the frame, and has about its point's colour."""
    change = _squared_length(colours_at(view, at) - state["colour"])
    return in_frame(view.frame, *at.T) & (change < _MAX_COLOUR_CHANGE_LEVELS**2)


def places(state: np.ndarray) -> np.ndarray:
    """Return [N, 2]: a copy of the points' (x, y)."""
    return state["pose"][..., 0].copy()


def colours_at(view: View, at: np.ndarray) -> np.ndarray:
    """Return [N, 3]: a frame's smoothed colours at [N, 2] places."""
    return sample(view.colours, at[:, :1], at[:, 1:])[:, 0] if len(at) else np.empty((0, 3))


def _squared_length(vectors: np.ndarray) -> np.ndarray:
    """Return the squared length of the vectors along the last axis."""
    return np.einsum("...i,...i", vectors, vectors)
