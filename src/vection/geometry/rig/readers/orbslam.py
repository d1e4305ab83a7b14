"""The settings files of ORB-SLAM 2 and 3 that give each camera as single numbers, such as `Camera1.fx`.

Files that also have the matrices `LEFT.K`, `LEFT.P` and so on are read by `matrices`.
"""

from pathlib import Path

import numpy as np

from vection.core.console import VectionError
from vection.geometry.rig.calibration import Calibration, from_pose, from_projections
from vection.geometry.rig.camera import Camera, Numbers, Size, camera_matrix
from vection.geometry.rig.readers.named_numbers import NamedNumbers

_POSES = ("stereotc1c2", "tlr")
"""The names of the transform from the right camera's frame to the left one's: new, and old."""


def matches(entries: NamedNumbers) -> bool:
    """Tell whether a calibration file's entries are those of an ORB-SLAM settings file."""
    return entries.has("camera1fx") or entries.has("camerafx")


def read(path: Path, entries: NamedNumbers) -> Calibration:
    """Read a rig of two raw cameras and their pose, or a rectified rig of one camera and a baseline."""
    left = "camera1" if entries.has("camera1fx") else "camera"
    size = entries.size_from_sides("camera")
    kind = "pinhole"
    if entries.has("cameratype"):
        kind = entries.choice("cameratype", ("pinhole", "kannalabrandt8", "rectified"), "Camera.type")

    pose_name = entries.first(_POSES)
    if pose_name and kind != "rectified":
        cameras = [_camera(entries, name, kind, size) for name in (left, "camera2")]
        pose = np.linalg.inv(entries.transform(pose_name))
        return from_pose(path, cameras, pose[:3, :3].copy(), pose[:3, 3].copy())
    if entries.has("camera2fx") and kind != "rectified":
        raise VectionError(
            f"{path} has no rotation and translation between its two cameras. Add Stereo.T_c1_c2."
        )

    projection = np.pad(np.reshape(_matrix(entries, left), (3, 3)), [(0, 0), (0, 1)])
    right_projection = projection.copy()
    if entries.has("stereob"):
        right_projection[0, 3] = -projection[0, 0] * entries.number("stereob")
    elif entries.has("camerabf"):
        right_projection[0, 3] = -entries.number("camerabf")
    else:
        raise VectionError(f"{path} describes one camera. Give ORB-SLAM's settings for stereo.")
    return from_projections(path, projection, right_projection, size)


def _matrix(entries: NamedNumbers, name: str) -> Numbers:
    """Read the flat K of the camera whose keys begin with `name`."""
    return camera_matrix(*(entries.number(name + key) for key in ("fx", "fy", "cx", "cy")))


def _camera(entries: NamedNumbers, name: str, kind: str, size: Size | None) -> Camera:
    """Read the lens of the camera whose keys begin with `name`, and whose `Camera.type` is `kind`."""
    if kind == "kannalabrandt8":
        distortion = [entries.number(name + key) for key in ("k1", "k2", "k3", "k4")]
        return Camera(_matrix(entries, name), tuple(distortion), "fisheye", size=size)
    distortion = [0.0] * 4
    if entries.has(f"{name}k1"):
        distortion = [entries.number(name + key) for key in ("k1", "k2", "p1", "p2")]
    distortion.append(entries.number(f"{name}k3", default=0))
    return Camera(_matrix(entries, name), tuple(distortion), size=size)
