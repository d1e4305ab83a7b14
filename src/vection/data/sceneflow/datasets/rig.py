"""A stereo rig's recordings: a folder for each camera, one for both, or a table."""

import re
from collections.abc import Iterator
from fractions import Fraction
from itertools import pairwise
from pathlib import Path
from statistics import median_low
from typing import NamedTuple

from vection.core.console import VectionError, some, warn
from vection.core.tasks import SCENEFLOW, Row
from vection.data.dataset_format import Context, DatasetFormat, nearby
from vection.data.flow.datasets.benchmarks import Folder
from vection.data.listings import has_table, mentions, only_table, read_listing, with_scenes
from vection.data.sceneflow.datasets.kitti import Labels
from vection.data.sceneflow.samples import still
from vection.formats import images
from vection.formats.files import files, subfolders
from vection.formats.frame_names import FrameSequence, find_sequences, frame_times
from vection.formats.timestamps import simultaneous

CAMERAS = (("image_02", "image_03"), ("image_2", "image_3"), ("image_00", "image_01"), ("image_0", "image_1"))
"""What KITTI's raw and odometry recordings call the left and the right camera: in colour, and in grey."""
_SIDES = {side: re.compile(rf"{side}|(?<![a-z]){side[0]}(?![a-z])") for side in ("left", "right")}
_STEREO_COLUMNS = {"left": "left1", "right": "right1", "disparity": "disparity1"}


class Recording(NamedTuple):
    """
    Attributes:
        right: each left frame's right one.
        calibration: for KITTI's, its file or None as `calibration`, and whether these cameras are `grey`.
    """

    folder: Path
    right: dict[Path, Path]
    calibration: Row


def _cameras(folder: Path) -> dict[str, Path]:
    """Whichever of its `left` and `right` folders of frames a recording has."""
    named = {side.name.lower(): side for side in subfolders(folder)}
    for left, right in CAMERAS:
        if {left, right} <= named.keys() and not Folder(named[left]).before("_10"):  # Or it is a benchmark.
            named = {"left": named[left], "right": named[right]} | named
    return {side: named[side] for side in _SIDES if side in named}


def _sides(folder: Path) -> dict[str, list[Path]]:
    """Each camera's frames: from its folder, or else by their names, if the folder has both cameras'."""
    if cameras := _cameras(folder):
        places = {side: path / "data" if (path / "data").is_dir() else path for side, path in cameras.items()}
        return {side: files(path, images.SUFFIXES) for side, path in places.items()}
    frames = files(folder, images.SUFFIXES)
    sides = {
        side: [frame for frame in frames if word.search(frame.stem.lower())] for side, word in _SIDES.items()
    }
    return sides if all(sides.values()) and set(sides["left"]).isdisjoint(sides["right"]) else {}


def _calibration(folder: Path) -> Row:
    """KITTI keeps it with a sequence, or with the day's drives."""
    cameras = tuple(path.name.lower() for path in _cameras(folder).values())
    if cameras not in CAMERAS:
        return {}
    return {
        "calibration": nearby(folder, ("calib_cam_to_cam.txt", "calib.txt"), 1),
        "grey": cameras in CAMERAS[2:],
    }


def partners(lefts: list[Path], rights: list[Path]) -> dict[Path, Path]:
    """Each left frame's right one: named alike but for the side, or else nearest in time."""
    left, right = (
        {word.sub("", frame.stem.lower()): frame for frame in frames}
        for word, frames in zip(_SIDES.values(), (lefts, rights), strict=True)
    )
    alone = [frame for name, frame in (left | right).items() if name not in left or name not in right]
    if not alone:
        return {frame: right[name] for name, frame in left.items()}
    ours, theirs = frame_times(lefts), frame_times(rights)
    if not (ours and theirs):
        raise VectionError(
            f"the other camera has no frame named like {some(alone)}. Add it, or remove this one."
        )
    step = median_low([b - a for a, b in pairwise(sorted(set(ours)))] or [Fraction(1, 30)])
    pairs = list(
        simultaneous(sorted(zip(ours, lefts, strict=True)), sorted(zip(theirs, rights, strict=True)), step)
    )
    found = {first: second for first, second in pairs if first and second}
    if lone := [first or second for first, second in pairs if not (first and second)]:
        problem = f"the other camera has no frame within a quarter of a step in time of {some(lone)}"
        if 2 * len(found) < min(len(lefts), len(rights)):
            raise VectionError(f"{problem}. Stereo needs cameras that are triggered together.")
        warn(f"{problem}, so that is left out")
    return found


def recordings(root: Path) -> Iterator[Recording]:
    """Each folder, at or just below `root`, that has a side."""
    for folder in (root, *subfolders(root)):
        if sides := _sides(folder):
            if missing := _SIDES.keys() - sides.keys():
                raise VectionError(f"{folder} has no {missing.pop()} folder. Stereo needs both views.")
            yield Recording(folder, partners(*sides.values()), _calibration(folder))


def warn_of_gaps(sequences: list[FrameSequence]) -> None:
    if gaps := [sequence.frames[gap] for sequence in sequences for gap in sequence.gaps]:
        warn(f"frames are missing after {some(gaps)}, so no pair spans the gap")


def _folders(root: Path, context: Context) -> Iterator[Row]:
    shared = Labels(root, context)
    for folder, right, _ in recordings(root):
        own, sequences = Labels(folder, context), find_sequences(list(right))
        warn_of_gaps(sequences)
        for clip in (run for sequence in sequences for run in sequence.runs()):
            names = [(folder.relative_to(root) / frame.stem).as_posix() for frame in clip]
            for name, (now, then) in zip(names, pairwise(clip), strict=False):
                views = {"left1": now, "right1": right[now], "left2": then, "right2": right[then]}
                yield {"id": name, "scene": names[0]} | views | (own.of(now.stem) or shared.of(name))


def _csv(root: Path, context: Context) -> list[Row]:
    table = only_table(root, "left1" if has_table(root, "left1") else "leftrightdisparity")
    if mentions(table, "left1") or not mentions(table, "left"):
        return with_scenes(
            list(read_listing(table, list(SCENEFLOW.inputs), list(SCENEFLOW.outputs))), list(SCENEFLOW.inputs)
        )
    listed = read_listing(table, ["left", "right"], ["disparity"])
    rows = [{_STEREO_COLUMNS.get(name, name): cell for name, cell in row.items()} for row in listed]
    return with_scenes([row | still(row["left1"], row["right1"]) for row in rows], list(SCENEFLOW.inputs))


FOLDERS = DatasetFormat(
    "left and right folders, or frames so named, with two frames or more",
    lambda root: any(map(_sides, (root, *subfolders(root)))),
    _folders,
)
CSV = DatasetFormat(
    f"a .csv file with the columns {', '.join(SCENEFLOW.inputs)}; or left, right, disparity",
    lambda root: has_table(root, "left1") or has_table(root, "leftrightdisparity"),
    _csv,
)
