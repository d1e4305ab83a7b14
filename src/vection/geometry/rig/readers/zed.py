"""The factory calibration of a Stereolabs ZED camera, `SN….conf`, which has a section for each video mode."""

from pathlib import Path

import numpy as np

from vection.core.console import VectionError
from vection.geometry.rig.calibration import Calibration, from_pose
from vection.geometry.rig.camera import Camera, Size, camera_matrix
from vection.geometry.rig.readers.named_numbers import NamedNumbers

MODES = {
    "4K": (2160, 3840),
    "QHDPLUS": (1800, 3200),
    "2K": (1242, 2208),
    "FHD1200": (1200, 1920),
    "FHD": (1080, 1920),
    "HD": (720, 1280),
    "SVGA": (600, 960),
    "VGA": (376, 672),
}
"""The (height, width) of one view in each video mode."""


def matches(entries: NamedNumbers) -> bool:
    """Tell whether a calibration file's entries are those of a ZED camera's factory calibration."""
    return bool(_modes(entries))


def read(path: Path, entries: NamedNumbers, size: Size | None) -> Calibration:
    """Read the rig in the video mode whose views have this (height, width)."""
    modes = _modes(entries)
    mode = next((mode for mode in modes if MODES[mode] == size), None)
    if mode is None:
        sizes = ", ".join(f"{MODES[mode][1]}×{MODES[mode][0]}" for mode in modes)
        raise VectionError(
            f"{path} is a ZED camera's, for views of {sizes}. Give the views at the size at which they were "
            "recorded: each mode crops the sensor differently, so resizing them to another mode's size would "
            "spoil depth. A frame that holds both views takes --side-by-side."
        )
    cameras = [_camera(path, entries, side, mode) for side in ("LEFT", "RIGHT")]
    rotation = [_stereo_value(path, entries, key, mode) for key in ("RX", "CV", "RZ")]
    baseline = _stereo_value(path, entries, "Baseline", mode)
    # The files of the first ZED cameras have no TY and TZ.
    down, forward = (_stereo_value(path, entries, key, mode, default=0) for key in ("TY", "TZ"))
    return from_pose(path, cameras, np.array(rotation), np.array([-baseline, down, forward]) / 1000)


def _modes(entries: NamedNumbers) -> list[str]:
    """List the video modes that the file has a section for."""
    return [mode for mode in MODES if entries.has(_name(f"LEFT_CAM_{mode}", "fx"))]


def _camera(path: Path, entries: NamedNumbers, side: str, mode: str) -> Camera:
    """Read the lens of the "LEFT" or "RIGHT" camera in one video mode.

    Newer cameras have a section such as [LEFT_DISTO] with OpenCV's rational model, which holds for all
    modes. It replaces the five coefficients in each mode's section, which only approximate it.
    """
    section = f"{side}_CAM_{mode}"
    matrix = camera_matrix(*(_value(path, entries, section, key) for key in ("fx", "fy", "cx", "cy")))
    is_rational = any(entries.has(_name(f"{either}_DISTO", "k1")) for either in ("LEFT", "RIGHT"))
    if is_rational:
        section = f"{side}_DISTO"

    def values(keys: str, default: float | None = None) -> tuple[float, ...]:
        """Read a ZED lens's distortion coefficients, whose names `keys` lists with spaces between them."""
        return tuple(_value(path, entries, section, key, default) for key in keys.split())

    # A fisheye has the coefficients k1 to k4, and no others.
    if entries.has(_name(section, "k4")) and not entries.first(_name(section, key) for key in ("p1", "k5")):
        return Camera(matrix, values("k1 k2 k3 k4"), "fisheye", size=MODES[mode])
    if is_rational:
        return Camera(matrix, values("k1 k2 p1 p2 k3 k4 k5 k6"), size=MODES[mode])
    # The files of the first ZED cameras have only k1 and k2.
    return Camera(matrix, values("k1 k2") + values("p1 p2 k3", default=0), size=MODES[mode])


def _stereo_value(
    path: Path, entries: NamedNumbers, key: str, mode: str, default: float | None = None
) -> float:
    """Read a number from a ZED calibration's [STEREO] section, for one video mode.

    The mode's own key, such as RZ_HD, is preferred to the key for all modes.
    """
    own = f"{key}_{mode}"
    is_shared = entries.has(_name("STEREO", key)) or key == "Baseline"
    chosen = key if is_shared and not entries.has(_name("STEREO", own)) else own
    return _value(path, entries, "STEREO", chosen, default)


def _value(path: Path, entries: NamedNumbers, section: str, key: str, default: float | None = None) -> float:
    """Read one number of a section. Without a `default`, it must be there."""
    if default is None and not entries.has(_name(section, key)):
        raise VectionError(f"{path} has no {key} in [{section}]. Download the camera's file again.")
    return entries.number(_name(section, key), default=default)


def _name(section: str, key: str) -> str:
    """Return the name under which `NamedNumbers` holds a key of a section."""
    return (section + key).replace("_", "").lower()
