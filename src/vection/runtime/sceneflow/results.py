"""The results of stereo and scene flow. Arrays are [height, width, ...], at the first left view's pixels."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np


class Prediction(NamedTuple):
    """Scene flow in pixels, as a scene-flow export gives it.

    Attributes:
        disparity1: each pixel's disparity in the first pair.
        disparity2: the disparity that the same point has in the second pair.
        flow: its (right, down) motion between the left views.
    """

    disparity1: np.ndarray
    disparity2: np.ndarray
    flow: np.ndarray


class Estimate(NamedTuple):
    """The fields of a `Prediction`, with two masks.

    Attributes:
        valid: whether the other views confirm a pixel's values.
        moving: whether it moves by itself, and not just because the camera does.
    """

    disparity1: np.ndarray
    disparity2: np.ndarray
    flow: np.ndarray
    valid: np.ndarray
    moving: np.ndarray


@dataclass(frozen=True)
class Cloud:
    """A 3D point for each pixel of a left view.

    Attributes:
        image: the rectified left view.
        points: (right, down, forward) from the left camera, in metres; NaN where too far to tell.
        valid: whether a point was measured. The others are filled in from their surroundings.
        pose: from `stream`: [4, 4], the latest left camera in the frame of the first. None if the last
            step's motion is unknown; the path then begins again.
    """

    image: np.ndarray
    points: np.ndarray
    valid: np.ndarray
    pose: np.ndarray | None = field(default=None, kw_only=True)

    @property
    def depth(self) -> np.ndarray:
        """Each point's distance along the optical axis, in metres."""
        return self.points[..., 2]


@dataclass(frozen=True)
class Scene(Cloud):
    """The point cloud of one stereo pair, with the `disparity` in pixels that it was computed from."""

    disparity: np.ndarray


@dataclass(frozen=True)
class MovingScene(Cloud):
    """The point cloud of the first of two stereo pairs, with its motion and the fields of an `Estimate`.

    Attributes:
        motion: of each point between the frames, in metres, relative to the camera.
        camera: [4, 4], the left camera's second pose in the frame of its first, so that its translation is
            `camera[:3, 3]`. None if too few matches agree on one.
    """

    disparity1: np.ndarray
    disparity2: np.ndarray
    flow: np.ndarray
    moving: np.ndarray
    motion: np.ndarray
    camera: np.ndarray | None
