"""Write a stereo or scene-flow result as the files of `vection predict`."""

from collections.abc import Collection
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from vection.core.console import VectionError, say, warn
from vection.formats.disparity import MAX_KITTI, write_disparity
from vection.formats.flow import write_flow
from vection.formats.images import shrink, write_image
from vection.formats.marks import mark_result
from vection.formats.outputs import results
from vection.formats.ply import write_ply
from vection.metrics.flow.colour import flow_to_color, heat
from vection.metrics.sceneflow.pictures import disparity_pictures
from vection.runtime.options import Format

Result = dict[str, Any]
"""The fields of one sample's result, by name."""

STEREO_KINDS = ("disparity", "pictures", "valid", "depth", "points", "rectified")
"""What `--save` chooses from for stereo."""
SCENE_FLOW_KINDS = (*STEREO_KINDS, "flow", "moving", "poses")
"""What it chooses from for scene flow."""
CALIBRATED_KINDS = ("depth", "points", "rectified", "poses")
"""The kinds that need a calibration."""

VIDEO_DISPARITY_FRACTION = 1 / 4
"""In a video, a disparity of this fraction of the width has the nearest colour. Few scenes have more."""
VIDEO_FLOW_FRACTION = 1 / 25
"""In a video, a flow of this fraction of the width has full colour."""
KITTI_FLOW_RANGE_PX = (-512, 511.98)
"""The flow that KITTI's 16-bit PNG holds, in its steps of 1/64 px."""
MAX_JPEG_SIDE_PX = 65_500
"""The longest side that libjpeg writes."""

_FIELD_FOLDERS = {"disparity": "disp_0", "disparity1": "disp_0", "disparity2": "disp_1", "flow": "flow"}
"""The folder of each field in pixels, named as in a submission to KITTI."""
_EXTRA_SUFFIXES = {"valid": ".png", "moving": ".png", "depth": ".pfm", "points": ".ply", "rectified": ".png"}
"""The file type of each other kind that has a file for each sample."""
_FOLDERS = ("disp_0", "disp_1", "flow")
OPTIONAL_FILES = (
    *(f"{kind}/**/*{suffix}" for kind, suffix in _EXTRA_SUFFIXES.items()),
    "poses/**/*.txt",
    *(f"{folder}/**/*.{extension}" for folder in _FOLDERS for extension in ("png", "pfm", "npy", "flo")),
    *(f"pictures/{folder}/**/*.jpg" for folder in _FOLDERS),
)
"""Patterns for the files that only some runs write, and that an earlier run may therefore have left."""


def chosen_kinds(save: tuple[str, ...], is_scene_flow: bool) -> set[str]:
    """Check the kinds of output file that `--save` names, or choose the default ones.

    Point clouds are ten times the size of the rest, and so are written only when asked for.
    """
    known = SCENE_FLOW_KINDS if is_scene_flow else STEREO_KINDS
    for kind in save:
        if kind not in known:
            remedy = ". That takes --sceneflow" if kind in SCENE_FLOW_KINDS else ""
            raise VectionError(f'--save takes {", ".join(known)}; not "{kind}"{remedy}')
    return set(save) or set(known) - {"points"}


def write_in_folder(folder: Path, name: str, form: Format | None, result: Result, kinds: set[str]) -> None:
    """Write one sample's files, each in the subfolder of its kind.

    Args:
        folder: the output folder.
        name: the sample's, without an extension.
        form: the format of disparity and flow; None for KITTI's, wherever that can hold the values.
        result: the sample's result.
        kinds: what to write.
    """
    fields = {subfolder: result[field] for field, subfolder in _FIELD_FOLDERS.items() if field in result}
    pictures = _pictures(fields) if "pictures" in kinds or form is Format.PNG else {}
    for subfolder, values in fields.items():
        kind = "flow" if subfolder == "flow" else "disparity"
        if kind in kinds:
            suffix = (form or _unclipped_format(f"{subfolder}/{name}", values)).suffix
            path = folder / subfolder / f"{name}{suffix}"
            _write_field(path, pictures[subfolder] if form is Format.PNG else values)
            mark_result(path)
        if "pictures" in kinds:
            picture = shrink(pictures[subfolder], MAX_JPEG_SIDE_PX)
            write_image(folder / f"pictures/{subfolder}/{name}.jpg", picture)
    for kind in kinds & _EXTRA_SUFFIXES.keys() & result.keys():
        _write_extra(folder / kind / f"{name}{_EXTRA_SUFFIXES[kind]}", kind, result)


def write_file(
    target: Path, inputs: Collection[Path], form: Format | None, result: Result, kinds: set[str], asked: bool
) -> None:
    """Write one pair's disparity to `target`, and any other kinds beside it as `NAME.depth.pfm` and so on.

    Args:
        target: the disparity's file.
        inputs: the files that must not be overwritten.
        form: the disparity's format.
        result: the pair's result.
        kinds: what to write.
        asked: whether the user chose `kinds`. If not, other kinds are written only with a calibration.
    """
    paths = {kind: target.with_suffix(f".{kind}{suffix}") for kind, suffix in _EXTRA_SUFFIXES.items()}
    extras = kinds & paths.keys() & result.keys() if asked or "depth" in result else set()
    values = disparity_pictures([result["disparity"]])[0] if form is Format.PNG else result["disparity"]
    with ExitStack() as stack:
        draft = stack.enter_context(results(target, inputs))
        _write_field(draft, values)
        mark_result(draft)
        for kind in extras:
            _write_extra(stack.enter_context(results(paths[kind], inputs)), kind, result)
    if "depth" in extras:
        say(f"{target} is disparity, in pixels. Depth, in metres, is {paths['depth']}")
    for kind, path in paths.items():
        if kind not in extras and path.exists():
            warn(f"{path} is from an earlier run")


def video_frame(result: Result) -> np.ndarray:
    """Draw the disparity, above any flow. The colour scales depend only on the width, so nothing flickers."""
    disparity = result["disparity1" if "flow" in result else "disparity"]
    width = disparity.shape[1]
    # The square root gives distant parts, whose disparities are small, more of the colours.
    picture = heat(np.sqrt(disparity.clip(0) / width), VIDEO_DISPARITY_FRACTION**0.5)
    if "flow" not in result:
        return picture
    return np.vstack([picture, flow_to_color(result["flow"], VIDEO_FLOW_FRACTION * width)])


def _pictures(fields: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Draw disparity maps and flow in colour. The disparities come first in `fields`, and share a scale."""
    disparities = disparity_pictures([values for values in fields.values() if values.ndim == 2])
    flows = [flow_to_color(values) for values in fields.values() if values.ndim == 3]
    return dict(zip(fields, disparities + flows, strict=True))


def _unclipped_format(name: str, values: np.ndarray) -> Format:
    """Choose KITTI's format for a disparity or flow, unless that would clip the values."""
    is_disparity = values.ndim == 2
    low, high = (0, MAX_KITTI) if is_disparity else KITTI_FLOW_RANGE_PX
    if not ((values < low) | (values > high)).any():
        return Format.KITTI
    wider = Format.PFM if is_disparity else Format.FLO
    say(f"{name} exceeds the {low} to {high:.0f} px of KITTI's PNG files, so it is written as {wider.suffix}")
    return wider


def _write_field(path: Path, values: np.ndarray) -> None:
    """Write an array as a picture if it is uint8, as disparity if it has one channel, and else as flow."""
    if values.dtype == np.uint8:
        write_image(path, values)
    elif values.ndim == 2:
        write_disparity(path, values)
    else:
        write_flow(path, values)


def _write_extra(path: Path, kind: str, result: Result) -> None:
    """Write a result's point cloud, one of its masks (white where true), its depth or its rectified view."""
    if kind == "points":
        _write_points(path, result)
    elif result[kind].dtype == bool:
        _write_field(path, result[kind] * np.uint8(255))
    else:
        _write_field(path, result[kind])


def _write_points(path: Path, result: Result) -> None:
    """Write the points that are not too far to tell as a PLY file, with colour, masks and any motion."""
    known = np.isfinite(result["motion" if "motion" in result else "points"]).all(-1)
    vectors = {"points": ("x", "y", "z"), "image": ("red", "green", "blue"), "motion": ("vx", "vy", "vz")}
    columns: dict[str, np.ndarray] = {}
    for field, names in vectors.items():
        if field in result:
            columns.update(zip(names, result[field][known].T, strict=True))
    for mask in ("valid", "moving"):
        if mask in result:
            columns[mask] = result[mask][known].view(np.uint8)
    write_ply(path, columns)
