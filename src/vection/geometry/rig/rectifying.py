"""Turn a rig's raw views into rectified ones, in which a point has the same row in both."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from vection.core.console import VectionError, say
from vection.geometry.image.stereo_corners import matched_corners
from vection.geometry.rig.aligning import Pair
from vection.geometry.rig.calibration import Calibration
from vection.geometry.rig.camera import Size
from vection.geometry.rig.points import fit_calibration, same_shape
from vection.geometry.rig.readers.files import read_calibration

ROW_ERROR_PERCENTILE = 70
"""The percentile of the corners' row errors by which a calibration is judged. It ignores false matches."""
CLEARLY_WORSE_FACTOR = 1.5
"""A likelier calibration is passed over only if its row error is this many times the best one's."""
CLEARLY_WORSE_PX = 0.05
"""It must also be worse by this much, since smaller differences are noise."""


class CalibrationFile(NamedTuple):
    """The location of a stereo calibration that has not been read yet.

    Attributes:
        path: its file or folder.
        grey: whether the views are from KITTI's grey cameras; None to decide by their colours.
    """

    path: Path
    grey: bool | None = None


@dataclass(frozen=True, eq=False)
class Rig:
    """A calibration that is ready for views of one size.

    Attributes:
        calibration: of the rectified views, at their size.
        maps: for the left and the right camera, [height, width, 2]: each rectified pixel's raw (x, y).
            None if the views are rectified already.
    """

    calibration: Calibration
    maps: list[np.ndarray] | None = None

    def rectify(self, left: np.ndarray, right: np.ndarray) -> Pair:
        """Rectify two views, and mark the pixels that lie outside the raw ones."""
        if self.maps is None:
            return Pair.whole(left, right)
        far_corner = (left.shape[1] - 0.5, left.shape[0] - 0.5)
        seen = np.stack([cv2.inRange(source, (-0.5, -0.5), far_corner) for source in self.maps])
        left, right = (
            cv2.remap(view, source, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
            for view, source in zip((left, right), self.maps, strict=True)
        )
        return Pair(left, right, seen)


class Rigs:
    """A cache of rigs by calibration and size, so that a clip is treated alike and reported once."""

    def __init__(self) -> None:
        """Create an empty cache of stereo rigs."""
        self._known: dict[object, Rig] = {}

    def of(
        self,
        given: Calibration | CalibrationFile,
        views: list[np.ndarray],
        raw: bool | None,
        baseline: float | None,
    ) -> Rig:
        """Return the rig for these views, and say what was decided if it is a new one.

        Args:
            given: the user's calibration.
            views: RGB, beginning with a left and a right one.
            raw: whether the views need rectifying; None to find out.
            baseline: in metres, in place of the calibration's.
        """
        size = views[0].shape[:2]
        readings = _readings(given, views[0], baseline)
        key: tuple[object, ...] = (*readings, size, raw)
        if key in self._known:
            return self._known[key]

        choices = _choices(readings, size, raw)
        chosen = choices[0] if len(choices) == 1 else _best(choices, views)
        if chosen is None:
            # Blank views cannot decide. Another key leaves the choice open for later views.
            chosen = choices[0]
            key = (*key, "for now")
            if key in self._known:
                return self._known[key]

        if chosen.cameras:
            lens = "" if chosen.cameras[0].model == "pinhole" else " as a fisheye's"
            say(f"Rectifying the raw views{lens}. Results are at the rectified left view's pixels.")
        elif len(choices) > 1 and readings[0].cameras:
            say("The views' rows line up as they are, so they are taken to be rectified. If not, add --raw.")
        rig = _raw_rig(chosen, size) if chosen.cameras else Rig(chosen)
        height, width = rig.maps[0].shape[:2] if rig.maps else size
        self._known[key] = replace(rig, calibration=fit_calibration(rig.calibration, height, width))
        return self._known[key]


def _readings(
    given: Calibration | CalibrationFile, left: np.ndarray, baseline: float | None
) -> list[Calibration]:
    """List the possible readings of the user's calibration, given the size and colours of the left view."""
    if isinstance(given, Calibration):
        return [given if baseline is None else replace(given, baseline=baseline)]
    grey = np.array_equal(left[..., 0], left[..., 2]) if given.grey is None else given.grey
    return read_calibration(given.path, left.shape[:2], baseline, grey)


def _choices(readings: list[Calibration], size: Size, raw: bool | None) -> list[Calibration]:
    """List the calibrations that may hold for views of this size, the likeliest first.

    One without `cameras` means that the views are rectified already. Their size settles that, if
    rectifying changes the size.
    """
    first = readings[0]
    rectified = replace(first, cameras=())
    if raw and not any(reading.cameras for reading in readings):
        raise VectionError("the calibration does not say how to rectify raw views. Leave out --raw.")
    raw_size = readings[-1].cameras[0].size if readings[-1].cameras else None
    if raw is None and raw_size and (raw_size != first.size or not same_shape(size, raw_size)):
        raw = same_shape(size, raw_size) and size != first.size
    if raw is None:
        return list(dict.fromkeys([*readings, rectified]))
    return readings if raw else [rectified]


def _best(choices: list[Calibration], views: list[np.ndarray]) -> Calibration | None:
    """Choose the first calibration that rectifies a stereo pair about as well as the best one does.

    Returns None if the two views have no matching corners.
    """
    corners = matched_corners(*views[:2])
    if not corners.size:
        return None
    errors = [_row_error(choice, corners, views[0].shape[:2]) for choice in choices]
    limit = CLEARLY_WORSE_FACTOR * np.nanmin(errors) + CLEARLY_WORSE_PX
    return next(choice for choice, error in zip(choices, errors, strict=True) if error <= limit)


def _row_error(calibration: Calibration, corners: np.ndarray, size: Size) -> float:
    """Measure by how many rows matched corners, [2, count, 2], differ once a calibration rectifies them."""
    rows = list(corners[..., 1])
    for side, camera in enumerate(calibration.cameras):
        raw_size = camera.size or size
        rays = camera.resized(_resizing(raw_size, size)).rectified_rays(corners[side])
        # Errors are in the pixels of the raw views, so that the zoom of the rectified ones does not count.
        focal_y = calibration.cameras[0].nearest_pinhole()[0][1, 1]
        rows[side] = rays[:, 1] * focal_y * size[0] / raw_size[0]
    return float(np.percentile(np.abs(rows[0] - rows[1]), ROW_ERROR_PERCENTILE))


def _raw_rig(calibration: Calibration, size: Size) -> Rig:
    """Build the rig that rectifies raw views of this size. If they were resized, so are its results."""
    raw_size = calibration.cameras[0].size or size
    if not same_shape(size, raw_size):
        raise VectionError(
            f"the calibration is for raw views of {raw_size[1]}×{raw_size[0]} pixels, and cannot rectify "
            f"{size[1]}×{size[0]}. Calibrate the rig in the mode that it records in."
        )
    full_size = calibration.size or size
    height, width = (max(1, round(full_size[axis] * size[axis] / raw_size[axis])) for axis in (0, 1))
    raw_resizing = _resizing(raw_size, size)
    rectified_resizing = _resizing(full_size, (height, width))
    maps = [
        camera.resized(raw_resizing, rectified_resizing).rectification_map(height, width)
        for camera in calibration.cameras
    ]
    return Rig(replace(calibration, size=full_size).resized(height, width), maps)


def _resizing(old: Size, new: Size) -> np.ndarray:
    """Return the 3×3 matrix that maps a pixel's (x, y, 1) to its place in a resized image."""
    y, x = np.divide(new, old)
    return np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])
