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

GREY_CAMERAS = (("image_00", "image_01"), ("image_0", "image_1"))
"""What KITTI's raw and odometry recordings call their left and right grey cameras."""
CAMERAS = (("image_02", "image_03"), ("image_2", "image_3"), *GREY_CAMERAS)
"""The same for all of their cameras, with the colour ones first."""
DEFAULT_STEP_S = Fraction(1, 30)
"""The time between frames that is assumed if a camera has only one."""
_SIDES = {side: re.compile(rf"{side}|(?<![a-z]){side[0]}(?![a-z])") for side in ("left", "right")}
"""How a frame's name tells its side: by the word, or by its first letter standing alone."""
_STEREO_COLUMNS = {"left": "left1", "right": "right1", "disparity": "disparity1"}


class Recording(NamedTuple):
    """The frames that a rig recorded into one folder.

    Attributes:
        folder: where they are.
        right: each left frame's right one.
        calibration: for KITTI's, its file or None as `calibration`, and whether these cameras are `grey`.
    """

    folder: Path
    right: dict[Path, Path]
    calibration: Row


def _cameras(folder: Path) -> dict[str, Path]:
    """Find a stereo recording's folders of frames, keyed by "left" and "right". Either may be missing."""
    named = {side.name.lower(): side for side in subfolders(folder)}
    for left, right in CAMERAS:
        # KITTI's benchmarks have these folders too, with frames that end in _10.
        if left in named and right in named and not Folder(named[left]).before("_10"):
            named = {"left": named[left], "right": named[right]} | named
    return {side: named[side] for side in _SIDES if side in named}


def _frames_by_side(folder: Path) -> dict[str, list[Path]]:
    """List a stereo recording's left and right frames, told apart by their folders or their file names."""
    if cameras := _cameras(folder):
        places = {side: path / "data" if (path / "data").is_dir() else path for side, path in cameras.items()}
        return {side: files(path, images.SUFFIXES) for side, path in places.items()}
    frames = files(folder, images.SUFFIXES)
    sides = {
        side: [frame for frame in frames if word.search(frame.stem.lower())] for side, word in _SIDES.items()
    }
    return sides if all(sides.values()) and set(sides["left"]).isdisjoint(sides["right"]) else {}


def _calibration(folder: Path) -> Row:
    """Find a KITTI recording's calibration file, in its folder or the one above, and whether it is grey."""
    cameras = tuple(path.name.lower() for path in _cameras(folder).values())
    if cameras not in CAMERAS:
        return {}
    return {
        "calibration": nearby(folder, ("calib_cam_to_cam.txt", "calib.txt"), 1),
        "grey": cameras in GREY_CAMERAS,
    }


def partners(lefts: list[Path], rights: list[Path]) -> dict[Path, Path]:
    """Pair each left frame of a stereo recording with its right frame, by file name or else by timestamp."""
    left = _by_sideless_name(lefts, "left")
    right = _by_sideless_name(rights, "right")
    unpaired = [frame for name, frame in (left | right).items() if name not in left or name not in right]
    if not unpaired:
        return {frame: right[name] for name, frame in left.items()}

    left_times = frame_times(lefts)
    right_times = frame_times(rights)
    if not (left_times and right_times):
        raise VectionError(
            f"the other camera has no frame named like {some(unpaired)}. Add it, or remove this one."
        )
    steps = [later - earlier for earlier, later in pairwise(sorted(set(left_times)))]
    timed_lefts = sorted(zip(left_times, lefts, strict=True))
    timed_rights = sorted(zip(right_times, rights, strict=True))
    pairs = list(simultaneous(timed_lefts, timed_rights, median_low(steps or [DEFAULT_STEP_S])))

    found = {first: second for first, second in pairs if first and second}
    if left_out := [first or second for first, second in pairs if not (first and second)]:
        problem = f"the other camera has no frame within a quarter of a step in time of {some(left_out)}"
        if 2 * len(found) < min(len(lefts), len(rights)):
            raise VectionError(f"{problem}. Stereo needs cameras that are triggered together.")
        warn(f"{problem}, so that is left out")
    return found


def _by_sideless_name(frames: list[Path], side: str) -> dict[str, Path]:
    """Index one camera's frames by their lower-case names, without the word or letter for their side."""
    return {_SIDES[side].sub("", frame.stem.lower()): frame for frame in frames}


def recordings(root: Path) -> Iterator[Recording]:
    """Find the recordings in `root` and in the folders directly below it."""
    for folder in (root, *subfolders(root)):
        if sides := _frames_by_side(folder):
            if missing := _SIDES.keys() - sides.keys():
                raise VectionError(f"{folder} has no {missing.pop()} folder. Stereo needs both views.")
            yield Recording(folder, partners(sides["left"], sides["right"]), _calibration(folder))


def warn_of_gaps(sequences: list[FrameSequence]) -> None:
    """Warn if frames are missing from any of these sequences."""
    if gaps := [sequence.frames[gap] for sequence in sequences for gap in sequence.gaps]:
        warn(f"frames are missing after {some(gaps)}, so no pair spans the gap")


def _folders(root: Path, context: Context) -> Iterator[Row]:
    """List a scene-flow sample for each two consecutive stereo pairs in a rig's folders, with any labels."""
    shared_labels = Labels(root, context)
    for folder, right, _ in recordings(root):
        own_labels = Labels(folder, context)
        sequences = find_sequences(list(right))
        warn_of_gaps(sequences)
        for clip in (run for sequence in sequences for run in sequence.runs()):
            names = [(folder.relative_to(root) / frame.stem).as_posix() for frame in clip]
            for name, (first, second) in zip(names, pairwise(clip), strict=False):
                views = {"left1": first, "right1": right[first], "left2": second, "right2": right[second]}
                labels = own_labels.of(first.stem) or shared_labels.of(name)
                yield {"id": name, "scene": names[0]} | views | labels


def _csv(root: Path, context: Context) -> list[Row]:
    """List the samples of a table, whose rows have four views or else a single stereo pair."""
    views = list(SCENEFLOW.inputs)
    table = only_table(root, "left1" if has_table(root, "left1") else "leftrightdisparity")
    if mentions(table, "left1") or not mentions(table, "left"):
        return with_scenes(list(read_listing(table, views, list(SCENEFLOW.outputs))), views)
    listed = read_listing(table, ["left", "right"], ["disparity"])
    rows = [{_STEREO_COLUMNS.get(name, name): cell for name, cell in row.items()} for row in listed]
    return with_scenes([row | still(row["left1"], row["right1"]) for row in rows], views)


FOLDERS = DatasetFormat(
    "left and right folders, or frames so named, with two frames or more",
    lambda root: any(map(_frames_by_side, (root, *subfolders(root)))),
    _folders,
)
CSV = DatasetFormat(
    f"a .csv file with the columns {', '.join(SCENEFLOW.inputs)}; or left, right, disparity",
    lambda root: has_table(root, "left1") or has_table(root, "leftrightdisparity"),
    _csv,
)
