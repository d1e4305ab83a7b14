"""From a rig's own views to rectified ones, in which a point keeps its row."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from vection.core.console import VectionError, say
from vection.geometry.image.stereo_corners import matched_corners
from vection.geometry.rig.aligning import Pair
from vection.geometry.rig.calibration import Calibration, Camera, read_calibration
from vection.geometry.rig.points import fit_calibration, same_shape


class CalibrationFile(NamedTuple):
    """`grey` is whether the views are from KITTI's grey cameras; None to go by their colours."""

    path: Path
    grey: bool | None = None


@dataclass(frozen=True, eq=False)
class Rig:
    """
    Attributes:
        calibration: of the rectified views, at their size.
        maps: for the left and the right camera, [height, width, 2]: each rectified pixel's raw (x, y).
            None if its views are rectified already.
    """

    calibration: Calibration
    maps: list[np.ndarray] | None = None

    def rectify(self, left: np.ndarray, right: np.ndarray) -> Pair:
        if self.maps is None:
            return Pair.whole(left, right)
        last = (left.shape[1] - 0.5, left.shape[0] - 0.5)
        left, right = (
            cv2.remap(view, source, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
            for view, source in zip((left, right), self.maps, strict=True)
        )
        return Pair(left, right, np.stack([cv2.inRange(source, (-0.5, -0.5), last) for source in self.maps]))


class Rigs:
    """A rig for each calibration and size, so that a clip is treated alike and remarked on once."""

    def __init__(self) -> None:
        self._known: dict[object, Rig] = {}

    def of(
        self,
        given: Calibration | CalibrationFile,
        views: list[np.ndarray],
        raw: bool | None,
        baseline: float | None,
    ) -> Rig:
        """`raw` is whether the left and right `views` are unrectified; None to find out."""
        size = views[0].shape[:2]
        if isinstance(given, Calibration):
            readings = [given if baseline is None else replace(given, baseline=baseline)]
        else:
            grey = np.array_equal(views[0][..., 0], views[0][..., 2]) if given.grey is None else given.grey
            readings = read_calibration(given.path, size, baseline, grey)
        key: tuple[object, ...] = (*readings, size, raw)
        if key in self._known:
            return self._known[key]
        choices = _choices(readings, size, raw)
        if (chosen := choices[0] if len(choices) == 1 else _best(choices, views)) is None:
            chosen, key = choices[0], (*key, "for now")  # Blank views leave the choice to later ones.
            if key in self._known:
                return self._known[key]
        if chosen.cameras:
            lenses = " as a fisheye's" * chosen.cameras[0].fisheye
            say(f"Rectifying the raw views{lenses}. Results are at the rectified left view's pixels.")
        elif len(choices) > 1 and readings[0].cameras:
            say("The views' rows line up as they are, so they are taken to be rectified. If not, add --raw.")
        rig = _raw_rig(chosen, size) if chosen.cameras else Rig(chosen)
        fitted = fit_calibration(rig.calibration, *(rig.maps[0].shape[:2] if rig.maps else size))
        return self._known.setdefault(key, replace(rig, calibration=fitted))


def _choices(readings: list[Calibration], size: tuple[int, int], raw: bool | None) -> list[Calibration]:
    """What the views may be, the likeliest first. Their size tells, if rectifying changes that."""
    first, rectified = readings[0], replace(readings[0], cameras=())
    if raw and not any(reading.cameras for reading in readings):
        raise VectionError("the calibration does not say how to rectify raw views. Leave out --raw.")
    raw_size = readings[-1].cameras[0].size if readings[-1].cameras else None
    if raw is None and raw_size and (raw_size != first.size or not same_shape(size, raw_size)):
        raw = same_shape(size, raw_size) and size != first.size
    if raw is None:
        return list(dict.fromkeys([*readings, rectified]))
    return readings if raw else [rectified]


def _best(choices: list[Calibration], views: list[np.ndarray]) -> Calibration | None:
    """The first, unless a later one lines up the rows of the views' corners clearly better."""
    corners = matched_corners(*views[:2])
    if not corners.size:
        return None

    def misalignment(choice: Calibration) -> float:
        rows = list(corners[..., 1])
        for side, camera in enumerate(choice.cameras):
            size = views[0].shape[:2]
            matrix, rotation = np.reshape([camera.matrix, camera.rotation], (2, 3, 3))
            matrix = _resizing(camera.size or size, size) @ matrix
            lens = matrix, np.array(camera.distortion)
            rays = (cv2.fisheye if camera.fisheye else cv2).undistortPoints(
                corners[side, None], *lens, R=rotation
            )
            # In the pixels of the views, whatever the rectified ones are zoomed by.
            rows[side] = (
                rays.reshape(-1, 2)[:, 1] * choice.cameras[0].matrix[4] * size[0] / (camera.size or size)[0]
            )
        return float(np.percentile(np.abs(rows[0] - rows[1]), 70))

    errors = list(map(misalignment, choices))
    return next(
        choice
        for choice, error in zip(choices, errors, strict=True)
        if error <= 1.5 * np.nanmin(errors) + 0.05
    )


def _raw_rig(calibration: Calibration, size: tuple[int, int]) -> Rig:
    """For raw views of this size. If they were resized, so are the rectified ones."""
    raw_size = calibration.cameras[0].size or size
    if not same_shape(size, raw_size):
        raise VectionError(
            f"the calibration is for raw views of {raw_size[1]}×{raw_size[0]} pixels, and cannot rectify "
            f"{size[1]}×{size[0]}. Calibrate the rig in the mode that it records in."
        )
    full = calibration.size or size
    height, width = (max(1, round(full[axis] * size[axis] / raw_size[axis])) for axis in (0, 1))
    rectified = replace(calibration, size=full).resized(height, width)
    before, after = _resizing(raw_size, size), _resizing(full, (height, width))
    return Rig(rectified, [_map(camera, before, after, height, width) for camera in calibration.cameras])


def _resizing(old: tuple[int, int], new: tuple[int, int]) -> np.ndarray:
    """[3, 3], on a pixel's (x, y, 1)."""
    y, x = np.divide(new, old)
    return np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])


def _map(camera: Camera, before: np.ndarray, after: np.ndarray, height: int, width: int) -> np.ndarray:
    matrix, rotation, projection = np.reshape([camera.matrix, camera.rotation, camera.projection], (3, 3, 3))
    make = (cv2.fisheye if camera.fisheye else cv2).initUndistortRectifyMap
    lens = before @ matrix, np.array(camera.distortion)
    return np.dstack(make(*lens, rotation, after @ projection, (width, height), cv2.CV_32FC1))
