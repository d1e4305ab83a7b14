"""Convert disparity and scene flow to 3D points and their motion, in metres."""

import cv2
import numpy as np

from vection.core.console import say, warn
from vection.core.tasks import Arrays
from vection.geometry.image.warping import pixels
from vection.geometry.rig.calibration import Calibration

MIN_DISPARITY_PX = 0.25
"""Within this many pixels of the disparity at infinity, depth is mostly noise, and is reported as unknown."""
WIDEST_RIG_M = 10
"""A stated baseline over this gets a warning, since it is probably in millimetres."""


def same_shape(size: tuple[int, ...], original: tuple[int, int]) -> bool:
    """Tell whether two sizes, as (height, width), have the same aspect ratio apart from rounding."""
    return abs(size[0] * original[1] - size[1] * original[0]) <= max(original)


def fit_calibration(rig: Calibration, height: int, width: int) -> Calibration:
    """Adapt a calibration to images of this size, print it, and warn of anything that casts doubt on it."""
    if rig.size and rig.size != (height, width):
        sizes = f"calibration is for {rig.size[1]}×{rig.size[0]} pixels and the images are {width}×{height}"
        if same_shape((height, width), rig.size):
            say(f"The {sizes}, so they are taken to be resized, not cropped")
            rig = rig.resized(height, width)
        else:
            warn(
                f"the {sizes}. It is used as it is, so depth is right if they were cropped, and wrong if "
                "they were stretched. Give the focal lengths and principal points of these images."
            )
    say(f"Depth is from a focal length of {rig.focal:.5g} px and a baseline of {rig.baseline:.4g} m")
    if rig.baseline > WIDEST_RIG_M:
        warn(f"the baseline is {rig.baseline:g} metres. If that is millimetres, so are depth and the points.")
    return rig


def lifting(rig: Calibration, height: int, width: int) -> np.ndarray:
    """Build the 4×4 matrix from a pixel's (x, y, disparity, 1) to its point's (x, y, z, 1) / z, in metres."""
    x, y = rig.centre or ((width - 1) / 2, (height - 1) / 2)
    rows = [[1, 0, 0, -x], [0, 1, 0, -y], [0, 0, 0, rig.focal], [0, 0, 1, rig.offset]]
    return np.array(rows) / rig.focal / [[1], [rig.aspect], [1], [rig.baseline]]


def to_points(disparity: np.ndarray, rig: Calibration, flow: np.ndarray | float = 0) -> np.ndarray:
    """Compute each pixel's 3D point from its disparity, after moving the pixel by `flow`.

    Returns:
        [height, width, 3], in metres right, down and forward. It is NaN where too far to tell.
    """
    places = np.dstack([pixels(*disparity.shape) + flow, disparity])
    points = cv2.perspectiveTransform(places, lifting(rig, *disparity.shape))
    points[~(disparity + rig.offset >= MIN_DISPARITY_PX)] = np.nan
    return points


def points_and_motion(field: Arrays, rig: Calibration) -> tuple[np.ndarray, np.ndarray]:
    """Convert scene flow to each pixel's 3D point, and that point's motion relative to the left camera."""
    points = to_points(field["disparity1"], rig)
    return points, to_points(field["disparity2"], rig, field["flow"]) - points
