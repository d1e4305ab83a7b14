"""Synthetic stereo scenes: the layers of the `plain` flow style, each a plane in space, seen in four views.

A plane's disparity is linear in the image, `plane @ (x, y, 1)`. When a homography whose last row
gives the ratio of depths moves it, its disparity becomes `plane @ inv(homography)`.

Prepared data stores only seeds, so neither the numbers here nor the order of the random draws may change.
"""

import numpy as np
from numpy.random import Generator

from vection.core.tasks import SCENEFLOW
from vection.data.flow.synthetic.layers import displacement, hidden, render
from vection.data.flow.synthetic.scenes import (
    MAX_ADVANCE,
    STILL,
    backdrop,
    corridor,
    cutout,
    motion,
    photograph,
)

SPEED_RATIO = 12
"""The fastest scenes move this many times as far as the slowest."""
CORRIDOR_CHANCE = 0.5
"""The chance that the rig drives along a road between two walls."""
MAX_OBJECTS = 5


def scene(seed: int, size: tuple[int, int], max_speed: float, max_disparity: float) -> dict[str, np.ndarray]:
    """Draw two rectified stereo pairs of a moving scene, with their exact disparities, flow and occlusion.

    Args:
        seed: decides everything in the scene.
        size: (height, width).
        max_speed: the fastest scenes move by about this many pixels.
        max_disparity: the nearest surfaces have about this disparity, in pixels.

    Returns:
        The four views, [height, width, 3] uint8; `disparity1`, `disparity2` and `flow`, in pixels;
        and `occluded`, [height, width, 3] bool: whether `right1`, `left2` and `right2` hide a pixel.
    """
    rng = np.random.default_rng(seed)
    extent = np.array(size[::-1])
    speed = max_speed * SPEED_RATIO ** -rng.random()
    nearest = max_disparity * rng.uniform(0.6, 1)
    camera = _motion(rng, extent / 2, extent, speed * rng.random())

    planes = [_slanted(rng, extent / 2, extent, nearest * rng.uniform(0.03, 0.75))]
    layers = [backdrop(rng, extent, None, _views(planes[0], camera))]
    if rng.random() < CORRIDOR_CHANCE:
        distant = np.array([0, 0, planes.pop() @ (*extent / 2, 1) * 0.2])
        advance = min(MAX_ADVANCE, rng.uniform(0.1, 1.9) * max_speed / extent.mean())
        for mask, move, inverse_depth in corridor(rng, extent, advance):
            planes.append(distant + nearest * inverse_depth)
            layers.append(backdrop(rng, extent, mask, _views(planes[-1], camera @ move)))
        planes.append(distant)
    for _ in range(rng.integers(MAX_OBJECTS + 1)):
        centre = rng.random(2) * extent
        # An object's disparity is greater than that of the background behind it.
        behind = max(plane @ (*centre, 1) for plane in planes)
        plane = _slanted(rng, centre, extent, behind + abs(nearest - behind) * rng.uniform(0.05, 0.6))
        own_motion = _motion(rng, centre, extent, speed * rng.uniform(0.1, 1))
        layers.append(cutout(rng, centre, extent, _views(plane, own_motion @ camera)))

    views, owners = zip(*(render(layers, view, size) for view in range(4)), strict=True)
    moves = [displacement(layers, view, owners[0]) for view in (1, 2, 3)]
    occluded = [hidden(move, owners[0], owner) for move, owner in zip(moves, owners[1:], strict=True)]
    to_right1, flow, to_right2 = moves
    frames = dict(zip(SCENEFLOW.inputs, photograph(rng, list(views)), strict=True))
    return frames | {
        "disparity1": -to_right1[..., 0],
        "disparity2": (flow - to_right2)[..., 0],
        "flow": flow,
        "occluded": np.dstack(occluded),
    }


def _slanted(rng: Generator, centre: np.ndarray, extent: np.ndarray, disparity: float) -> np.ndarray:
    """Choose a random slanted plane with this disparity at `centre`, and a positive one across the image."""
    slope = rng.uniform(-0.45, 0.45, 2) * disparity / extent
    return np.array([*slope, disparity - slope @ centre])


def _motion(rng: Generator, centre: np.ndarray, extent: np.ndarray, speed: float) -> np.ndarray:
    """Draw a random homography, scaled so that whatever grows in the image also comes nearer."""
    matrix = motion(rng, centre, extent, speed)
    matrix = matrix / (matrix[2] @ (*centre, 1))
    return matrix / np.sqrt(np.linalg.det(matrix))


def _views(plane: np.ndarray, move: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return a moving plane's homographies from the first left view to each of the four stereo views.

    Their order is `left1`, `right1`, `left2` and `right2`.
    """

    def to_right(disparity: np.ndarray) -> np.ndarray:
        return STILL - np.outer([1, 0, 0], disparity)

    return STILL, to_right(plane), move, to_right(plane @ np.linalg.inv(move)) @ move
