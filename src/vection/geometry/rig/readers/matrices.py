"""Calibrations in terms of the matrices K, D, R and P: those of KITTI, Middlebury, ROS and OpenCV."""

from pathlib import Path

import numpy as np

from vection.core.console import VectionError
from vection.geometry.rig.calibration import Calibration, from_pose, from_projections, from_rectification
from vection.geometry.rig.camera import Camera, LensModel, Numbers, Size
from vection.geometry.rig.readers.named_numbers import NamedNumbers

MAX_CENTRE_SHIFT = 0.4
"""The fraction of half the width by which a principal point may lie left or right of a view's middle."""
MAX_CENTRE_GAIN = 1.15
"""If both of its coordinates are off by this factor in the same direction, the views were resized."""

_KITTI_CAMERAS = (("02", "03"), ("00", "01"))
"""KITTI's numbers for its left and right cameras: the colour ones, and the grey ones."""
_KITTI_PROJECTIONS = (("p2", "p3"), ("p0", "p1"))
"""The same in KITTI 2012 and the odometry benchmark, whose files have only projections."""
_SIDES = (("1", "2"), ("l", "r"), ("left", "right"))
_STEMS = {
    "matrix": ("k", "m", "cameramatrix", "mtx"),
    "distortion": ("d", "distortioncoefficients", "distcoeffs", "dist"),
    "rotation": ("rrect", "r", "rectificationmatrix"),
    "projection": ("prect", "p", "projectionmatrix"),
}
"""What each of a camera's entries may be called, apart from its side."""
_ROS_MODELS: dict[str, LensModel] = {
    "plumb_bob": "pinhole",
    "rational_polynomial": "pinhole",
    "equidistant": "fisheye",
    "fisheye": "fisheye",
}


def read(path: Path, entries: NamedNumbers, view_size: Size | None, grey: bool) -> list[Calibration]:
    """Read each calibration that the entries may mean; none if they lack two cameras' matrices.

    Args:
        path: the calibration's file, for error messages.
        entries: its contents.
        view_size: the (height, width) of the views.
        grey: whether to prefer KITTI's grey cameras to its colour ones.
    """
    order = -1 if grey else 1
    for sides in _KITTI_CAMERAS[::order]:
        if entries.has(*(f"prect{side}" for side in sides)):
            return _read_cameras(path, entries, sides, view_size)
    for names in _KITTI_PROJECTIONS[::order]:
        if entries.has(*names):
            left, right = (_projection(entries, name) for name in names)
            return [_rectified_rig(path, entries, left, right, view_size)]
    if entries.has("cam0", "cam1", "baseline"):  # Middlebury's.
        left, right = (np.pad(_square(entries, name), [(0, 0), (0, 1)]) for name in ("cam0", "cam1"))
        right[0, 3] = -right[0, 0] * entries.number("baseline", "one number, in millimetres") / 1000
        return [_rectified_rig(path, entries, left, right, view_size)]
    for kind in ("matrix", "projection"):
        for sides in _SIDES:
            if _both_names(entries, kind, sides):
                return _read_cameras(path, entries, sides, view_size)
    return []


def has_one_camera(entries: NamedNumbers) -> bool:
    """Tell whether a calibration file holds a single camera's projection, as each of ROS's two files does."""
    return any(_name(entries, "projection", side) for side in ("", "left", "right"))


def _rectified_rig(
    path: Path, entries: NamedNumbers, left: np.ndarray, right: np.ndarray, view_size: Size | None
) -> Calibration:
    """Build the calibration of a file that has only the two rectified projections, and perhaps a size."""
    size = _size(entries)
    if size is None:
        _check_principal_point(path, left, view_size)
    return from_projections(path, left, right, size)


def _read_cameras(
    path: Path, entries: NamedNumbers, sides: tuple[str, str], view_size: Size | None
) -> list[Calibration]:
    """Read the possible calibrations from a file whose entries are named after the two cameras, `sides`."""
    size = _size(entries, sides[0])
    raw_size = _size(entries, sides[0], raw=True)
    matrices = [_square(entries, name) for name in _both_names(entries, "matrix", sides)]
    projections = [_projection(entries, name) for name in _both_names(entries, "projection", sides)]
    if size is None:
        _check_principal_point(path, (matrices or projections)[0], view_size)

    # In ROS, the views may be a region of the calibrated image, and each camera may have its own.
    region = entries.size_from_sides(f"{sides[0]}roi")
    if region and view_size != size:
        size = raw_size = region
        _move_to_regions(entries, sides, matrices)
        _move_to_regions(entries, sides, projections)

    rotation_names = _both_names(entries, "rotation", sides)
    if projections and not (matrices and rotation_names):
        return [from_projections(path, projections[0], projections[1], size)]
    distortion_names = _both_names(entries, "distortion", sides)
    if not distortion_names:
        raise VectionError(
            f"{path} has camera matrices, but not both distortions (D1 and D2). Add them, as zeros if the "
            "lenses have none."
        )

    readings = []
    camera_size = raw_size if projections else size or view_size
    for model in _lens_models(entries, sides[0], distortion_names):
        cameras = [
            Camera(tuple(matrix.flat), _distortion(entries, name, model), model, size=camera_size)
            for matrix, name in zip(matrices, distortion_names, strict=True)
        ]
        if projections:
            rotations = [_square(entries, name) for name in rotation_names]
            readings.append(from_rectification(path, cameras, rotations, projections, size))
        else:
            readings.append(from_pose(path, cameras, *_pose(path, entries)))
    return readings


def _move_to_regions(entries: NamedNumbers, sides: tuple[str, str], matrices: list[np.ndarray]) -> None:
    """Move each camera's principal point, in place, into the coordinates of its region of interest."""
    for side, matrix in zip(sides, matrices, strict=False):
        matrix[:2, 2] -= [entries.number(f"{side}roi{axis}offset", default=0) for axis in "xy"]


def _pose(path: Path, entries: NamedNumbers) -> tuple[np.ndarray, np.ndarray]:
    """Read the right camera's R, as a matrix or a rotation vector, and its T."""
    if not entries.has("r", "t"):
        raise VectionError(
            f"{path} has no rotation and translation between the left and right cameras. Add R and T."
        )
    is_vector = len(entries.words("r")) == 3
    rotation = entries.numbers("r", (3,), "a rotation") if is_vector else _square(entries, "r")
    return rotation, entries.numbers("t", (3,), "the 3 numbers of a translation, in metres")


def _name(entries: NamedNumbers, kind: str, side: str) -> str | None:
    """Find what the file calls one of a camera's entries, such as its "matrix"."""
    names = (name for stem in _STEMS[kind] for name in (stem + side, side + stem))
    # A single number under such a name is a distortion coefficient: k1, k2, p1 or p2.
    return entries.first(name for name in names if entries.has(name) and not entries.is_scalar(name))


def _both_names(entries: NamedNumbers, kind: str, sides: tuple[str, str]) -> list[str]:
    """Find the names of one kind of entry for the left and the right camera; none unless both have it."""
    left, right = (_name(entries, kind, side) for side in sides)
    return [left, right] if left and right else []


def _square(entries: NamedNumbers, name: str) -> np.ndarray:
    """Read a 3×3 camera matrix or rotation."""
    matrix = entries.numbers(name, (3, 3), "the 9 numbers of a 3×3 matrix")
    if np.linalg.det(matrix) <= 0:
        raise VectionError(f"{entries.where(name)} is no camera matrix or rotation. Calibrate the rig again.")
    return matrix


def _projection(entries: NamedNumbers, name: str) -> np.ndarray:
    """Read a 3×4 projection matrix."""
    return entries.numbers(name, (3, 4), "the 12 numbers of a projection matrix")


def _lens_models(entries: NamedNumbers, side: str, distortion_names: list[str]) -> list[LensModel]:
    """List the models that the lenses may have.

    OpenCV's files name none. They have four coefficients for a fisheye, and may have four for a pinhole.
    """
    name = entries.first((f"{side}distortionmodel", "distortionmodel"))
    if name and entries.word(name):
        return [_ROS_MODELS[entries.choice(name, _ROS_MODELS, "distortion_model")]]
    has_four = all(len(entries.words(name)) == 4 for name in distortion_names)
    return ["pinhole", "fisheye"] if has_four else ["pinhole"]


def _distortion(entries: NamedNumbers, name: str, model: LensModel) -> Numbers:
    """Read a lens's distortion coefficients, in one of the counts that OpenCV takes for its model."""
    counts = (4,) if model == "fisheye" else (4, 5, 8, 12, 14)
    meaning = f"{'4' if model == 'fisheye' else '4, 5, 8, 12 or 14'} distortion coefficients"
    values = entries.numbers(name, (-1,), meaning) if entries.words(name) else np.zeros(4)
    if not values[4:].any():
        values = values[:4]
    if len(values) not in counts:
        raise VectionError(f"{entries.where(name)} must hold {meaning}")
    return tuple(values)


def _size(entries: NamedNumbers, side: str = "", raw: bool = False) -> Size | None:
    """Read the size of the rectified views, or of the `raw` ones. Only in KITTI's files do they differ."""
    kitti = [f"s{side}"] if raw else [f"srect{side}", "srect02", "srect00"]
    if name := entries.first([*kitti, "imagesize", "size"]):
        return entries.size(name)
    sizes = (entries.size_from_sides(prefix) for prefix in (f"{side}image", side, "image", ""))
    return next(filter(None, sizes), None)


def _check_principal_point(path: Path, matrix: np.ndarray, view_size: Size | None) -> None:
    """Refuse a file without an image size if its principal point is far from the middle of the views."""
    if view_size is None:
        return
    height, width = view_size
    # These are 1 for a principal point in the middle of the view.
    x, y = (2 * matrix[:2, 2] + 1) / (width, height)
    if abs(x - 1) > MAX_CENTRE_SHIFT or min(x, y) > MAX_CENTRE_GAIN or max(x, y) < 1 / MAX_CENTRE_GAIN:
        raise VectionError(
            f"{path} gives no image size, and its principal point suits about {x * width:.0f}×"
            f"{y * height:.0f} pixels, not the views' {width}×{height}. If they were resized, depth "
            "would be wrong. Add the size that it was made for, as `image_width` and `image_height`."
        )
