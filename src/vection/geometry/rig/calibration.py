"""A stereo rig's calibration, and how it follows from two projections or from two cameras and their pose."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Real
from pathlib import Path

import cv2
import numpy as np

from vection.core.console import VectionError
from vection.geometry.rig.camera import Camera, Size

FOCAL_TOLERANCE = 1e-3
"""The fraction by which the focal lengths of two rectified cameras may differ, as rounding makes them."""


@dataclass(frozen=True)
class Calibration:
    """The geometry of a rectified stereo rig, in which depth is `focal * baseline / (disparity + offset)`.

    Attributes:
        focal: the focal length along x, in pixels.
        baseline: the distance from the left camera to the right one, in metres.
        centre: the left principal point, (x, y) in pixels; None for the middle of the image.
        offset: the right principal point's x minus the left one's, in pixels: Middlebury's `doffs`.
        aspect: the focal length along y, divided by that along x.
        size: the (height, width) of the images that these values hold for, if known.
        cameras: how to rectify the left and the right camera's raw views, if the file says.
    """

    focal: float
    baseline: float
    centre: tuple[float, float] | None = None
    offset: float = 0
    aspect: float = 1
    size: tuple[int, int] | None = None
    cameras: tuple[Camera, ...] = ()

    def __post_init__(self) -> None:
        """Check the values, and turn lists and arrays into tuples so that the calibration can be hashed."""
        lengths = (self.focal, self.baseline, self.aspect)
        if not all(isinstance(length, Real) and 0 < float(length) < np.inf for length in lengths):
            raise VectionError("the focal length (pixels) and the baseline (metres) must be positive numbers")
        for name in ("centre", "size"):
            if getattr(self, name) is not None:
                object.__setattr__(self, name, tuple(getattr(self, name)))

    def resized(self, height: int, width: int) -> "Calibration":
        """Return the calibration of the same rig for images that were resized from `size`."""
        assert self.size and self.centre
        gain_x = width / self.size[1]
        gain_y = height / self.size[0]
        # Resizing keeps the image's corner in place, and that is half a pixel from the first pixel's centre.
        centre = ((self.centre[0] + 0.5) * gain_x - 0.5, (self.centre[1] + 0.5) * gain_y - 0.5)
        aspect = self.aspect * gain_y / gain_x
        return Calibration(
            self.focal * gain_x, self.baseline, centre, self.offset * gain_x, aspect, (height, width)
        )


def from_projections(path: Path, left: np.ndarray, right: np.ndarray, size: Size | None) -> Calibration:
    """Build a calibration from the 3×4 projection matrices of two rectified cameras, read from `path`."""
    (focal, _, x), (_, focal_y, y) = left[:2, :3].tolist()
    shift = float(left[0, 3] - right[0, 3])
    if min(focal, focal_y, shift) <= 0:
        raise VectionError(
            f"{path} gives no positive focal length and baseline. Are its cameras swapped, one above the "
            "other, or calibrated separately?"
        )
    if not np.allclose(left.diagonal(), right.diagonal(), rtol=FOCAL_TOLERANCE):
        raise VectionError(
            f"{path} gives the two cameras different focal lengths, so they are not rectified. "
            "Rectify the images, and give the matrices that hold after that."
        )
    return Calibration(focal, shift / focal, (x, y), float(right[0, 2] - x), focal_y / focal, size)


def from_rectification(
    path: Path,
    cameras: Sequence[Camera],
    rotations: Sequence[np.ndarray],
    projections: Sequence[np.ndarray],
    size: Size | None,
) -> Calibration:
    """Build a calibration from two raw cameras, and each one's rectifying rotation R and projection P.

    Args:
        path: the file that they were read from, for error messages.
        cameras: the left and the right one.
        rotations: 3×3 each.
        projections: 3×4 each.
        size: of the rectified views.
    """
    rectifying = tuple(
        replace(camera, rotation=tuple(rotation.flat), projection=tuple(projection[:, :3].flat))
        for camera, rotation, projection in zip(cameras, rotations, projections, strict=True)
    )
    rig = from_projections(path, projections[0], projections[1], size)
    return rig if all(camera.is_rectified for camera in rectifying) else replace(rig, cameras=rectifying)


def from_pose(path: Path, cameras: Sequence[Camera], rotation: np.ndarray, shift: np.ndarray) -> Calibration:
    """Build a calibration from two raw cameras and their relative pose, by computing a rectification.

    A pinhole's rectified views have no blank border. A wide-angle lens's keep the scale that its raw views
    have in the middle, and so show only that middle.

    Args:
        path: the file that they were read from, for error messages.
        cameras: the left and the right one.
        rotation: OpenCV's R, as a matrix or a rotation vector. A point X of the left camera's frame is at
            R X + T in the right one's.
        shift: OpenCV's T, in metres.
    """
    left, right = cameras
    if not (shift.any() and left.size):
        raise VectionError(f"{path} gives no distance between the cameras, or no size of their views")
    pinholes = (*left.nearest_pinhole(), *right.nearest_pinhole())
    if not all(np.isfinite(matrix).all() and matrix.diagonal().min() > 0 for matrix in pinholes[::2]):
        raise VectionError(f"{path} gives a focal length that is not positive. Calibrate the rig again.")
    if rotation.size == 3:
        rotation = cv2.Rodrigues(rotation)[0]
    found = cv2.stereoRectify(*pinholes, left.size[::-1], rotation, shift.reshape(3, 1), alpha=0)
    return from_rectification(path, cameras, found[:2], found[2:4], left.size)
