"""Find the files of a calibration, recognise their format, and check the baseline that they give."""

import os
import re
from dataclasses import replace
from pathlib import Path

from vection.core.console import VectionError, some
from vection.formats.files import files, require
from vection.geometry.rig.calibration import Calibration
from vection.geometry.rig.camera import Size
from vection.geometry.rig.readers import kalibr, matrices, orbslam, zed
from vection.geometry.rig.readers.named_numbers import NamedNumbers
from vection.geometry.rig.readers.syntax import NESTED_SUFFIXES

MIN_BASELINE_M = 0.002
"""A file's baseline under this is more likely a mistake in P than a real rig's."""
MAX_BASELINE_M = 1.5
"""A file's baseline over this is more likely in another unit than in metres."""
MIN_BASELINE_IN_MILLIMETRES = 30
"""A baseline from this value up is probably in millimetres, and a smaller one in centimetres."""

_PARTNERS = {"left": "right", "right": "left", "intrinsic": "extrinsic", "extrinsic": "intrinsic"}
"""The words by which the names of two files of one calibration differ."""
_PARTNER_WORD = re.compile("|".join(_PARTNERS), re.IGNORECASE)
_EUROC_FILE = "sensor.yaml"


def read_calibration(
    path: Path, size: Size | None = None, baseline: float | None = None, grey: bool = False
) -> list[Calibration]:
    """Read a stereo calibration in any known format.

    Args:
        path: a file, either of two files that belong together, or their folder.
        size: the views' (height, width).
        baseline: in metres, in place of the file's.
        grey: whether to take KITTI's grey cameras, where the file has its colour ones too.

    Returns:
        One calibration; or two, if the file does not say whether its lenses are pinholes or fisheyes.
    """
    entries = NamedNumbers({file: _camera_of(file) for file in calibration_files(path)})
    readings = _read_any_format(path, entries, size, grey)
    if baseline is not None:
        return [replace(reading, baseline=baseline) for reading in readings]
    _check_baseline(path, readings[0])
    return readings


def calibration_files(path: Path) -> list[Path]:
    """List the files that make up the calibration at `path`.

    ROS and EuRoC have a file for each camera. OpenCV's sample has one of intrinsics and one of extrinsics.
    """
    if sensors := _euroc_files(require(path)):
        return sensors
    if path.is_dir():
        found = files(path, NESTED_SUFFIXES)
        found = [file for file in found if _PARTNER_WORD.search(file.stem)] or found
        if not 0 < len(found) <= 2:
            held = some([file.name for file in found]) or "no YAML, JSON or XML file"
            raise VectionError(f"{path} holds {held}. Name the calibration's file.")
        return found
    partner = _PARTNER_WORD.sub(lambda word: _PARTNERS[word[0].lower()], path.name).lower()
    if partner == path.name.lower():
        return [path]
    partners = [file for file in files(path.parent, NESTED_SUFFIXES) if file.name.lower() == partner]
    return [path, *partners[:1]]


def _euroc_files(path: Path) -> list[Path]:
    """Find `cam0/sensor.yaml` and `cam1/sensor.yaml`, given one of them, its folder, or a folder above."""
    folder = Path(os.path.abspath(path.parent if path.name == _EUROC_FILE else path))
    roots = [folder.parent] if folder.name in kalibr.CAMERAS else [folder, folder / "mav0"]
    for root in roots:
        sensors = [root / camera / _EUROC_FILE for camera in kalibr.CAMERAS]
        if all(sensor.is_file() for sensor in sensors):
            return sensors
    return []


def _camera_of(file: Path) -> str:
    """Return the one camera that a file describes, going by its name or folder; or "" if it names none."""
    if file.name == _EUROC_FILE and file.parent.name in kalibr.CAMERAS:
        return file.parent.name
    named = [side for side in ("left", "right") if side in file.stem.lower()]
    return named[0] if len(named) == 1 and file.suffix.lower() in NESTED_SUFFIXES else ""


def _read_any_format(path: Path, entries: NamedNumbers, size: Size | None, grey: bool) -> list[Calibration]:
    """Recognise a calibration's format by the names of its entries, and read it."""
    if zed.matches(entries):
        return [zed.read(path, entries, size)]
    if kalibr.matches(entries):
        return [kalibr.read(path, entries)]
    if readings := matrices.read(path, entries, size, grey):
        return readings
    if orbslam.matches(entries):
        return [orbslam.read(path, entries)]
    if matrices.has_one_camera(entries):
        raise VectionError(
            f"{path} describes one camera. Keep both cameras' files together, as left.yaml and right.yaml."
        )
    if entries.has("intrinsics") or entries.has("cam0intrinsics") or entries.has("cam1intrinsics"):
        raise VectionError(
            f"{path} describes one camera. Give a camchain with cam0 and cam1; or keep both cameras' "
            "files together, as cam0/sensor.yaml and cam1/sensor.yaml."
        )
    raise VectionError(
        f"{path} is a stereo calibration of an unknown format, or none: it is not KITTI's, Middlebury's, "
        "ROS's, OpenCV's, Kalibr's, EuRoC's, ORB-SLAM's or ZED's. Save its values as M1, D1, M2, D2, R and "
        "T with cv2.FileStorage; or, for rectified views, pass --focal and --baseline."
    )


def _check_baseline(path: Path, rig: Calibration) -> None:
    """Refuse a baseline that hardly any rig has, and suggest the unit that it is really in."""
    baseline = rig.baseline
    if MIN_BASELINE_M <= baseline <= MAX_BASELINE_M:
        return
    if baseline < MIN_BASELINE_M:
        likely = (
            f"P may hold the baseline, {baseline * rig.focal:.4g} m, where it needs focal length × baseline"
        )
    elif baseline < MIN_BASELINE_IN_MILLIMETRES:
        likely = f"It may be in chessboard squares, or in centimetres ({baseline / 100:.4g} m)"
    else:
        likely = f"It is likely in millimetres ({baseline / 1000:.4g} m)"
    raise VectionError(
        f"{path} gives a baseline of {baseline:.4g} m, which hardly any rig has. {likely}. "
        "State the distance between the cameras with --baseline METRES (in Python, baseline=)."
    )
