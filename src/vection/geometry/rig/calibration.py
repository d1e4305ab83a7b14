"""A stereo rig's calibration, from the files of KITTI, Middlebury, ROS, OpenCV and ZED."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Real
from pathlib import Path

import cv2
import numpy as np

from vection.core.console import VectionError, some
from vection.formats.files import files, require
from vection.formats.images import MAX_PIXELS
from vection.geometry.rig.named_numbers import NESTED_SUFFIXES, NamedNumbers

BASELINES = (0.002, 1.5)
"""Metres. A file's baseline outside of these is more likely in another unit."""

_PROJECTIONS = (("p2", "p3"), ("p0", "p1"))
"""KITTI 2012 and odometry, which give nothing else. The colour cameras come first."""
_KITTI_CAMERAS = (("02", "03"), ("00", "01"))
_SIDES = (("1", "2"), ("l", "r"), ("left", "right"))
_STEMS = {
    "matrix": ("k", "m", "cameramatrix", "mtx"),
    "distortion": ("d", "distortioncoefficients", "distcoeffs", "dist"),
    "rotation": ("rrect", "r", "rectificationmatrix"),
    "projection": ("prect", "p", "projectionmatrix"),
}
"""What each of a camera's entries is called, apart from its side."""
_PARTNERS = {"left": "right", "right": "left", "intrinsic": "extrinsic", "extrinsic": "intrinsic"}
_PAIRED = re.compile("|".join(_PARTNERS), re.IGNORECASE)
_FISHEYES = ("equidistant", "fisheye")
_ZED_MODES = {"2k": (1242, 2208), "fhd": (1080, 1920), "hd": (720, 1280), "vga": (376, 672)}

Numbers = tuple[float, ...]
Size = tuple[int, int]
Lenses = list[tuple[np.ndarray, np.ndarray]]
"""Each camera's K and D."""


@dataclass(frozen=True)
class Camera:
    """One camera's lens and its rectification, in OpenCV's terms. Matrices are flat, row by row.

    Attributes:
        matrix: K, 3×3, of the raw view.
        rotation: R, 3×3, from the raw camera to the rectified one.
        projection: P's first three columns, of the rectified view.
        size: the raw view's (height, width), if known.
    """

    matrix: Numbers
    distortion: Numbers
    rotation: Numbers
    projection: Numbers
    size: tuple[int, int] | None
    fisheye: bool

    @property
    def is_rectified(self) -> bool:
        same = np.allclose(self.matrix, self.projection) and np.allclose(self.rotation, np.eye(3).flat)
        return same and not (self.fisheye or any(self.distortion))


@dataclass(frozen=True)
class Calibration:
    """A rectified rig. Depth is `focal * baseline / (disparity + offset)`.

    Attributes:
        focal: along x, in pixels.
        baseline: from the left camera to the right one, in metres.
        centre: the left principal point, (x, y) in pixels; None for the middle of the image.
        offset: the right principal point's x less the left one's, in pixels: Middlebury's `doffs`.
        aspect: the focal length along y, over that along x.
        size: the (height, width) of the images that all this holds for, if known.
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
        if not all(
            isinstance(x, Real) and 0 < float(x) < np.inf for x in (self.focal, self.baseline, self.aspect)
        ):
            raise VectionError("the focal length (pixels) and the baseline (metres) must be positive numbers")
        for name in ("centre", "size"):  # So that it can be hashed, even if given lists or arrays.
            if getattr(self, name) is not None:
                object.__setattr__(self, name, tuple(getattr(self, name)))

    def resized(self, height: int, width: int) -> "Calibration":
        """The same rig, for images that were resized from `size`."""
        assert self.size and self.centre
        x, y = width / self.size[1], height / self.size[0]
        centre = ((self.centre[0] + 0.5) * x - 0.5, (self.centre[1] + 0.5) * y - 0.5)  # Corners stay put.
        aspect = self.aspect * y / x
        return Calibration(self.focal * x, self.baseline, centre, self.offset * x, aspect, (height, width))


def calibration_files(path: Path) -> list[Path]:
    """What `path` stands for. ROS writes a file for each camera, and OpenCV's sample one for each kind."""
    if require(path).is_dir():
        found = files(path, NESTED_SUFFIXES)
        found = [file for file in found if _PAIRED.search(file.stem)] or found
        if not 0 < len(found) <= 2:
            held = some([file.name for file in found]) or "no YAML, JSON or XML file"
            raise VectionError(f"{path} holds {held}. Name the calibration's file.")
        return found
    partner = _PAIRED.sub(lambda word: _PARTNERS[word[0].lower()], path.name).lower()
    beside = files(path.parent, NESTED_SUFFIXES) if partner != path.name.lower() else []
    return [path, *[file for file in beside if file.name.lower() == partner][:1]]


def read_calibration(
    path: Path, size: Size | None = None, baseline: float | None = None, grey: bool = False
) -> list[Calibration]:
    """Read a file, or a folder of two. Where it leaves the lens's model open, each reading is given.

    Args:
        size: the views' (height, width).
        baseline: in metres, in place of the file's.
        grey: whether to take KITTI's grey cameras, where the file has its colour ones too.
    """
    rigs = _readings(path, NamedNumbers({f: _side_of(f) for f in calibration_files(path)}), size, grey)
    if baseline is not None:
        return [replace(rig, baseline=baseline) for rig in rigs]
    found, focal = rigs[0].baseline, rigs[0].focal
    if not BASELINES[0] <= found <= BASELINES[1]:
        if found < BASELINES[0]:
            likely = f"P may hold the baseline, {found * focal:.4g} m, where it needs focal length × baseline"
        elif found < 30:
            likely = f"It may be in chessboard squares, or in centimetres ({found / 100:.4g} m)"
        else:
            likely = f"It is likely in millimetres ({found / 1000:.4g} m)"
        raise VectionError(
            f"{path} gives a baseline of {found:.4g} m, which hardly any rig has. {likely}. "
            "State the distance between the cameras with --baseline METRES (in Python, baseline=)."
        )
    return rigs


def _readings(path: Path, entries: NamedNumbers, size: Size | None, grey: bool) -> list[Calibration]:
    if any(entries.has(f"leftcam{mode}fx") for mode in _ZED_MODES):
        return [_from_zed(path, entries, size)]
    for sides in _KITTI_CAMERAS[:: -1 if grey else 1]:
        if entries.has(*(f"prect{side}" for side in sides)):
            return _from_cameras(path, entries, sides, size)
    for names in _PROJECTIONS[:: -1 if grey else 1]:
        if entries.has(*names):
            left, right = (_projection(entries, name) for name in names)
            return [_from_projections(path, left, right, _stated_size(path, _size(entries), left, size))]
    if entries.has("cam0", "cam1", "baseline"):
        left, right = (np.pad(_square(entries, name), [(0, 0), (0, 1)]) for name in ("cam0", "cam1"))
        right[0, 3] = -right[0, 0] * entries.numbers("baseline", (), "one number, in millimetres") / 1000
        return [_from_projections(path, left, right, _stated_size(path, _size(entries), left, size))]
    for kind in ("matrix", "projection"):
        for sides in _SIDES:
            if all(_name(entries, kind, side) for side in sides):
                return _from_cameras(path, entries, sides, size)
    if any(_name(entries, "projection", side) for side in ("", "left", "right")):
        raise VectionError(
            f"{path} describes one camera. Keep both cameras' files together, as left.yaml and right.yaml."
        )
    raise VectionError(
        f"{path} is a stereo calibration of an unknown format, or none: it is not KITTI's, Middlebury's, "
        "ROS's, OpenCV's or ZED's. Save its values as M1, D1, M2, D2, R and T with cv2.FileStorage; "
        "or, for rectified views, pass --focal and --baseline."
    )


def _side_of(file: Path) -> str:
    """The camera that a YAML file is named after, if it is after just one."""
    named = [side for side in ("left", "right") if side in file.stem.lower()]
    return named[0] if len(named) == 1 and file.suffix.lower() in NESTED_SUFFIXES else ""


def _name(entries: NamedNumbers, kind: str, side: str) -> str | None:
    """A lone number under such a name is a lens's coefficient: k1, k2, p1 or p2."""
    names = (name for stem in _STEMS[kind] for name in (stem + side, side + stem))
    return entries.first(name for name in names if entries.has(name) and not entries.is_scalar(name))


def _square(entries: NamedNumbers, name: str) -> np.ndarray:
    matrix = entries.numbers(name, (3, 3), "the 9 numbers of a 3×3 matrix")
    if np.linalg.det(matrix) <= 0:
        raise VectionError(f"{entries.where(name)} is no camera matrix or rotation. Calibrate the rig again.")
    return matrix


def _projection(entries: NamedNumbers, name: str) -> np.ndarray:
    return entries.numbers(name, (3, 4), "the 12 numbers of a projection matrix")


def _from_projections(
    path: Path, left: np.ndarray, right: np.ndarray, size: tuple[int, int] | None
) -> Calibration:
    (focal, _, x), (_, focal_y, y) = left[:2, :3].tolist()
    shift = float(left[0, 3] - right[0, 3])
    if min(focal, focal_y, shift) <= 0:
        raise VectionError(
            f"{path} gives no positive focal length and baseline. Are its cameras swapped, one above the "
            "other, or calibrated each alone?"
        )
    if not np.allclose(left.diagonal(), right.diagonal(), rtol=1e-3):
        raise VectionError(
            f"{path} gives the two cameras different focal lengths, so they are not rectified. "
            "Rectify the images, and give the matrices that hold after that."
        )
    return Calibration(focal, shift / focal, (x, y), float(right[0, 2] - x), focal_y / focal, size)


def _from_cameras(
    path: Path, entries: NamedNumbers, sides: tuple[str, str], view_size: Size | None
) -> list[Calibration]:
    """A rig whose file may describe each raw camera too."""
    names = {kind: [name for side in sides if (name := _name(entries, kind, side))] for kind in _STEMS}
    both = {kind for kind in names if len(names[kind]) == 2}
    size, raw_size = _size(entries, sides[0]), _size(entries, sides[0], raw=True)
    matrices = [_square(entries, name) for name in names["matrix"] if "matrix" in both]
    projections = [_projection(entries, name) for name in names["projection"] if "projection" in both]
    size = _stated_size(path, size, (matrices or projections)[0], view_size)
    # ROS: the views are a region of the calibrated image, and each camera may have its own.
    if (region := _size_of(entries, f"{sides[0]}roi")) and view_size != size:
        size = raw_size = region
        for group in (matrices, projections):
            for side, matrix in zip(sides, group, strict=False):
                matrix[:2, 2] -= [entries.numbers(f"{side}roi{x}offset", (), "a number", 0) for x in "xy"]
    if projections and not both >= {"matrix", "rotation"}:
        return [_from_projections(path, projections[0], projections[1], size)]
    if "distortion" not in both:
        raise VectionError(
            f"{path} gives camera matrices, but not both distortions (D1 and D2), if only as zeros"
        )

    def reading(fisheye: bool) -> Calibration:
        lenses = [
            (k, _distortion(entries, d, fisheye)) for k, d in zip(matrices, names["distortion"], strict=True)
        ]
        if projections:
            rotations = [_square(entries, name) for name in names["rotation"]]
            return _with_lenses(path, lenses, rotations, projections, size, raw_size, fisheye)
        if not entries.has("r", "t"):
            raise VectionError(f"{path} does not say how its two cameras stand. That takes R and T.")
        turn = (
            entries.numbers("r", (3,), "a rotation")
            if len(entries.words("r")) == 3
            else _square(entries, "r")
        )
        shift = entries.numbers("t", (3,), "the 3 numbers of a translation, in metres")
        return _from_pose(path, lenses, turn, shift, size or view_size, fisheye)

    return [reading(fisheye) for fisheye in _models(entries, sides[0], names["distortion"])]


def _from_zed(path: Path, entries: NamedNumbers, size: Size | None) -> Calibration:
    """Its factory file has each video mode's lenses, and the right camera's pose in millimetres."""
    modes = {mode: own for mode, own in _ZED_MODES.items() if entries.has(f"leftcam{mode}fx")}
    if not (mode := next((mode for mode in modes if modes[mode] == size), None)):
        sizes = ", ".join(f"{width}×{height}" for height, width in modes.values())
        raise VectionError(
            f"{path} is a ZED camera's, for views of {sizes}. Give them at such a size; "
            "a frame that holds both views takes --side-by-side."
        )

    def numbers(start: str, names: str, default: float | None = 0) -> list[np.ndarray]:
        keys = (entries.first([start + name + mode]) or start + name for name in names.split())
        return [entries.numbers(key, (), "one number", default) for key in keys]

    lenses = []
    for camera in (f"leftcam{mode}", f"rightcam{mode}"):
        fx, fy, x, y = numbers(camera, "fx fy cx cy", None)
        lenses.append(
            (np.array([[fx, 0, x], [0, fy, y], [0, 0, 1]]), np.array(numbers(camera, "k1 k2 p1 p2 k3")))
        )
    turn, shift = np.reshape(numbers("stereo", "rx cv rz baseline ty tz"), (2, 3))
    return _from_pose(path, lenses, turn, shift * (-1, 1, 1) / 1000, size, False)


def _from_pose(
    path: Path, lenses: Lenses, turn: np.ndarray, shift: np.ndarray, size: Size | None, fisheye: bool
) -> Calibration:
    """From the right camera's R, as a matrix or a vector, and T. Rectified views have no blank border."""
    if not (shift.any() and size):
        raise VectionError(f"{path} gives no distance between the cameras, or no size of their views")
    # A fisheye's R1 and R2 are any lens's. Its rectified view keeps the focal length, and so the middle.
    (k1, d1), (k2, d2) = ((k, 0 * d if fisheye else d) for k, d in lenses)
    turn = cv2.Rodrigues(turn)[0] if turn.size == 3 else turn
    found = cv2.stereoRectify(k1, d1, k2, d2, size[::-1], turn, shift.reshape(3, 1), alpha=0)
    return _with_lenses(path, lenses, found[:2], found[2:4], size, size, fisheye)


def _with_lenses(
    path: Path,
    lenses: Lenses,
    rotations: Sequence[np.ndarray],
    projections: Sequence[np.ndarray],
    size: Size | None,
    raw_size: Size | None,
    fisheye: bool,
) -> Calibration:
    cameras = tuple(
        Camera(tuple(k.flat), tuple(d.flat), tuple(r.flat), tuple(p[:, :3].flat), raw_size, fisheye)
        for (k, d), r, p in zip(lenses, rotations, projections, strict=True)
    )
    rig = _from_projections(path, projections[0], projections[1], size)
    return rig if all(camera.is_rectified for camera in cameras) else replace(rig, cameras=cameras)


def _models(entries: NamedNumbers, side: str, distortions: list[str]) -> list[bool]:
    """Whether the lenses are fisheyes. OpenCV writes four coefficients for those, and may for others."""
    name = entries.first((f"{side}distortionmodel", "distortionmodel"))
    model = "".join(entries.words(name)).lower() if name else ""
    if name and model not in ("", "plumb_bob", "rational_polynomial", *_FISHEYES):
        raise VectionError(
            f"{entries.where(name)}: distortion_model must be plumb_bob, rational_polynomial or equidistant"
        )
    unsaid = not model and all(len(entries.words(name)) == 4 for name in distortions)
    return [False, True] if unsaid else [model in _FISHEYES]


def _stated_size(path: Path, stated: Size | None, matrix: np.ndarray, size: Size | None) -> Size | None:
    """A file without a size is for the views' own, unless its principal point belies that."""
    x, y = (2 * matrix[:2, 2] + 1) / size[::-1] if size else (1, 1)
    if size and not stated and (abs(x - 1) > 0.4 or min(x, y) > 1.15 or max(x, y) < 1 / 1.15):
        raise VectionError(
            f"{path} gives no image size, and its principal point suits about {x * size[1]:.0f}×"
            f"{y * size[0]:.0f} pixels, not the views' {size[1]}×{size[0]}. If they were resized, depth "
            "would be wrong. Add the size that it was made for, as `image_width` and `image_height`."
        )
    return stated


def _distortion(entries: NamedNumbers, name: str, fisheye: bool) -> np.ndarray:
    meaning = "4 distortion coefficients" if fisheye else "4, 5, 8, 12 or 14 distortion coefficients"
    values = entries.numbers(name, (-1,), meaning) if entries.words(name) else np.zeros(4)
    values = values[:4] if not values[4:].any() else values
    if len(values) not in ((4,) if fisheye else (4, 5, 8, 12, 14)):
        raise VectionError(f"{entries.where(name)} must hold {meaning}")
    return values


def _size(entries: NamedNumbers, side: str = "", raw: bool = False) -> Size | None:
    """Only KITTI's raw and rectified views differ in size."""
    kitti = [f"s{side}"] if raw else [f"srect{side}", "srect02", "srect00"]
    if name := entries.first([*kitti, "imagesize", "size"]):
        return _checked_size(*entries.numbers(name, (2,), "the width and height of the images"))
    return next(
        filter(None, (_size_of(entries, start) for start in (f"{side}image", side, "image", ""))), None
    )


def _size_of(entries: NamedNumbers, start: str) -> Size | None:
    return _checked_size(
        *(entries.numbers(start + n, (), "a number of pixels", 0) for n in ("width", "height"))
    )


def _checked_size(width: np.ndarray, height: np.ndarray) -> Size | None:
    if width * height > MAX_PIXELS:
        raise VectionError(
            f"a calibration for {width:g}×{height:g} pixels is over the limit of {MAX_PIXELS:,}"
        )
    return (round(float(height)), round(float(width))) if min(height, width) >= 1 else None
