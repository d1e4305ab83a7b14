"""What a scene-flow field means: in the other three views, and in metres."""

import numpy as np

from vection.flow.data.layers import pixels
from vection.formats.calibration import Calibration
from vection.tasks import Arrays

MIN_DISPARITY = 0.25
"""Below this many pixels, depth is mostly noise, and is reported as unknown."""


def correspondences(field: Arrays) -> Arrays:
    """The flow, [height, width, 2], from `left1` to each other view."""
    first, second = (
        np.atleast_3d(field[name]) * np.array([-1, 0], "f4") for name in ("disparity1", "disparity2")
    )
    return {"right1": first, "left2": field["flow"], "right2": field["flow"] + second}


def points_and_motion(field: Arrays, rig: Calibration) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's place, and its motion between the frames relative to the left camera.

    Returns:
        [height, width, 3] each, in metres: right, down and forward. NaN where too far to tell.
    """
    height, width = field["flow"].shape[:2]
    start = pixels(height, width) - (rig.centre or ((width - 1) / 2, (height - 1) / 2))

    def lift(position: np.ndarray, disparity: np.ndarray) -> np.ndarray:
        metres_per_pixel = rig.baseline / np.where(disparity >= MIN_DISPARITY, disparity, np.nan)
        return np.dstack([position, np.full((height, width), rig.focal)]) * metres_per_pixel[..., None]

    points = lift(start, field["disparity1"])
    return points, lift(start + field["flow"], field["disparity2"]) - points
