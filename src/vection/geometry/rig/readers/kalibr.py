"""Kalibr's `camchain.yaml`, and EuRoC's two `sensor.yaml` files, which describe a camera in the same way."""

from pathlib import Path

import numpy as np

from vection.core.console import VectionError
from vection.geometry.rig.calibration import Calibration, from_pose
from vection.geometry.rig.camera import Camera, LensModel, Numbers, camera_matrix
from vection.geometry.rig.readers.named_numbers import NamedNumbers

CAMERAS = ("cam0", "cam1")

_CAMERA_MODELS: dict[str, tuple[LensModel, tuple[str, ...]]] = {
    "pinhole": ("pinhole", ()),
    "omni": ("omni", ("xi",)),
    "ds": ("ds", ("xi", "alpha")),
    "eucm": ("eucm", ("alpha", "beta")),
}
"""Each camera model, with the parameters that come before fu, fv, pu and pv in its `intrinsics`."""
_RADIAL_TANGENTIAL = ("radtan", "radial-tangential", "plumb_bob")
_DISTORTION_MODELS = {
    "pinhole": (*_RADIAL_TANGENTIAL, "equidistant", "fov", "none"),
    "omni": (*_RADIAL_TANGENTIAL, "none"),
    "ds": ("none",),
    "eucm": ("none",),
}
"""The distortion models that each camera model may have."""
_NO_DISTORTION = (0.0, 0.0, 0.0, 0.0)


def matches(entries: NamedNumbers) -> bool:
    """Tell whether a calibration file describes two cameras as Kalibr and EuRoC do."""
    return entries.has(*(f"{name}intrinsics" for name in CAMERAS))


def read(path: Path, entries: NamedNumbers) -> Calibration:
    """Read the rig of `cam0` and `cam1`. Their pose tells which of them is the left camera."""
    if entries.has("cam2intrinsics"):
        raise VectionError(
            f"{path} describes more than two cameras, and does not say which of them took the views. "
            "Give a copy with only that pair, named cam0 and cam1."
        )
    cameras = [_camera(entries, name) for name in CAMERAS]
    if cameras[0].size != cameras[1].size:
        raise VectionError(f"{path} gives cam0 and cam1 different resolutions. Stereo needs equal views.")
    pose = _pose(path, entries)
    if pose[0, 3] > 0:  # Then cam0 is to the right of cam1.
        cameras.reverse()
        pose = np.linalg.inv(pose)
    return from_pose(path, cameras, pose[:3, :3].copy(), pose[:3, 3].copy())


def _pose(path: Path, entries: NamedNumbers) -> np.ndarray:
    """Read the 4×4 transform from cam0's frame to cam1's, directly or through the frame of the body."""
    if entries.has("cam1tcncnm1"):
        return entries.transform("cam1tcncnm1")
    for key in ("tbs", "timucam", "tcamimu"):
        if entries.has(*(name + key for name in CAMERAS)):
            first, second = (entries.transform(name + key) for name in CAMERAS)
            # T_cam_imu leads from the body to a camera. T_BS and T_imu_cam lead the other way.
            return second @ np.linalg.inv(first) if key == "tcamimu" else np.linalg.inv(second) @ first
    raise VectionError(
        f"{path} has no rotation and translation between its cameras. "
        "Add T_cn_cnm1 to cam1, or T_BS or T_cam_imu to both."
    )


def _camera(entries: NamedNumbers, name: str) -> Camera:
    """Read the lens and the resolution of `cam0` or `cam1`."""
    camera_model = entries.choice(f"{name}cameramodel", _CAMERA_MODELS, "camera_model")
    model, parameter_names = _CAMERA_MODELS[camera_model]
    names = (*parameter_names, "fu", "fv", "pu", "pv")
    intrinsics = entries.numbers(f"{name}intrinsics", (len(names),), f"[{', '.join(names)}]").tolist()
    parameters: Numbers = tuple(intrinsics[:-4])

    distortion_model = entries.choice(
        f"{name}distortionmodel", _DISTORTION_MODELS[model], f"for a {model} camera, distortion_model"
    )
    key = entries.first([f"{name}distortioncoefficients"]) or f"{name}distortioncoeffs"
    distortion: Numbers = _NO_DISTORTION
    if distortion_model == "fov":
        field_of_view = entries.number(key, "the one coefficient of the fov model")
        if field_of_view:  # At 0 the model is a pinhole, and its formula divides by zero.
            model = "fov"
            parameters = (field_of_view,)
    elif distortion_model != "none":
        distortion = tuple(entries.numbers(key, (4,), "4 distortion coefficients"))
        if distortion_model == "equidistant":
            model = "fisheye"
    size = entries.size(f"{name}resolution")
    return Camera(camera_matrix(*intrinsics[-4:]), distortion, model, parameters, size)
