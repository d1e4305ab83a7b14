"""One camera: how its lens maps rays to pixels, and how its views are rectified."""

from dataclasses import dataclass, replace
from typing import Literal

import cv2
import numpy as np

Numbers = tuple[float, ...]
Size = tuple[int, int]
"""An image's (height, width), in pixels."""
LensModel = Literal["pinhole", "fisheye", "omni", "ds", "eucm", "fov"]
"""OpenCV's two models, and Kalibr's wide-angle ones: the unified model (Mei and Rives 2007), the double
sphere (Usenko et al. 2018), the extended unified model (Khomutenko et al. 2016), and the field-of-view
model (Devernay and Faugeras 2001)."""

_IDENTITY = (1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0)
_ANGLES = np.linspace(0, np.radians(85), 2000)
"""The angles from the optical axis, in radians, at which a wide-angle model is tabulated to invert it."""


@dataclass(frozen=True)
class Camera:
    """One camera's lens and its rectification, in OpenCV's terms.

    Matrices are flat tuples, row by row, so that a camera can be hashed.

    Attributes:
        matrix: K, 3×3, of the raw view.
        distortion: D. Kalibr's wide-angle models have k1, k2, p1 and p2, which apply after the model.
        model: how the lens maps rays to the image.
        model_parameters: (xi,) for `omni`, (xi, alpha) for `ds`, (alpha, beta) for `eucm`, (w,) for `fov`.
        size: the raw view's (height, width), if known.
        rotation: R, 3×3, from the raw camera to the rectified one.
        projection: the first three columns of P, of the rectified view.
    """

    matrix: Numbers
    distortion: Numbers
    model: LensModel = "pinhole"
    model_parameters: Numbers = ()
    size: Size | None = None
    rotation: Numbers = _IDENTITY
    projection: Numbers = _IDENTITY

    @property
    def is_rectified(self) -> bool:
        """Whether rectifying would leave this camera's views as they are."""
        unmoved = np.allclose(self.matrix, self.projection) and np.allclose(self.rotation, _IDENTITY)
        return unmoved and self.model == "pinhole" and not any(self.distortion)

    def nearest_pinhole(self) -> tuple[np.ndarray, np.ndarray]:
        """Return K and D of a pinhole camera that agrees with this one in the middle of its view."""
        matrix = np.reshape(self.matrix, (3, 3)).astype(float)
        if self.model == "pinhole":
            return matrix, np.array(self.distortion)
        if self.model != "fisheye":
            matrix[:2, :2] *= self._radius(_ANGLES[1]) / _ANGLES[1]
        return matrix, np.zeros(4)

    def resized(self, raw: np.ndarray, rectified: np.ndarray | None = None) -> "Camera":
        """Return the camera for resized views, given 3×3 matrices that map old pixels to new ones."""
        matrix, projection = np.reshape([self.matrix, self.projection], (2, 3, 3))
        if rectified is not None:
            projection = rectified @ projection
        return replace(self, matrix=tuple((raw @ matrix).flat), projection=tuple(projection.flat))

    def rectification_map(self, height: int, width: int) -> np.ndarray:
        """Return the raw (x, y) that each rectified pixel shows, as [height, width, 2] float32."""
        matrix, rotation, projection = np.reshape([self.matrix, self.rotation, self.projection], (3, 3, 3))
        distortion = np.array(self.distortion)
        if self.model in ("pinhole", "fisheye"):
            make_map = (cv2.fisheye if self.model == "fisheye" else cv2).initUndistortRectifyMap
            return np.dstack(
                make_map(matrix, distortion, rotation, projection, (width, height), cv2.CV_32FC1)
            )

        rows, columns = np.indices((height, width))
        rays = np.dstack([columns, rows, np.ones_like(rows)]) @ np.linalg.inv(projection @ rotation).T
        sideways = np.maximum(np.hypot(rays[..., 0], rays[..., 1]), 1e-12)
        gain = self._radius(np.arctan2(sideways, rays[..., 2])) / sideways
        distorted = _radial_tangential(rays[..., 0] * gain, rays[..., 1] * gain, self.distortion)
        return cv2.transform(distorted, matrix[:2]).astype(np.float32)

    def rectified_rays(self, places: np.ndarray) -> np.ndarray:
        """Convert [count, 2] raw pixels to rays (x / z, y / z) in the frame of the rectified camera."""
        matrix, rotation = np.reshape([self.matrix, self.rotation], (2, 3, 3))
        distortion = np.array(self.distortion)
        if self.model in ("pinhole", "fisheye"):
            undistort = (cv2.fisheye if self.model == "fisheye" else cv2).undistortPoints
            return undistort(places[None], matrix, distortion, R=rotation).reshape(-1, 2)

        undistorted = cv2.undistortPoints(places[None], matrix, distortion).reshape(-1, 2)
        radii = np.maximum(np.linalg.norm(undistorted, axis=1, keepdims=True), 1e-12)
        angles = np.interp(radii, self._radius(_ANGLES), _ANGLES)
        return cv2.perspectiveTransform((undistorted * np.tan(angles) / radii)[None], rotation)[0]

    def _radius(self, angle: np.ndarray) -> np.ndarray:
        """Return how far from the principal point, in focal lengths, a wide-angle lens puts each ray.

        Args:
            angle: between the ray and the optical axis, in radians.
        """
        sine, cosine = np.sin(angle), np.cos(angle)
        if self.model == "omni":
            (xi,) = self.model_parameters
            return sine / (cosine + xi)
        if self.model == "ds":
            xi, alpha = self.model_parameters
            return sine / (alpha * np.hypot(sine, xi + cosine) + (1 - alpha) * (xi + cosine))
        if self.model == "eucm":
            alpha, beta = self.model_parameters
            return sine / (alpha * np.sqrt(beta * sine**2 + cosine**2) + (1 - alpha) * cosine)
        (field_of_view,) = self.model_parameters
        return np.arctan2(2 * np.tan(field_of_view / 2) * sine, cosine) / field_of_view


def camera_matrix(fx: float, fy: float, cx: float, cy: float) -> Numbers:
    """Build a flat K from the focal lengths and the principal point, in pixels."""
    return (fx, 0.0, cx, 0.0, fy, cy, 0.0, 0.0, 1.0)


def _radial_tangential(x: np.ndarray, y: np.ndarray, coefficients: Numbers) -> np.ndarray:
    """Distort two planes of normalised coordinates by (k1, k2, p1, p2), and stack them as the last axis."""
    k1, k2, p1, p2 = coefficients
    squared = x**2 + y**2
    radial = 1 + k1 * squared + k2 * squared**2
    distorted_x = x * radial + 2 * p1 * x * y + p2 * (squared + 2 * x**2)
    distorted_y = y * radial + 2 * p2 * x * y + p1 * (squared + 2 * y**2)
    return np.dstack([distorted_x, distorted_y])
