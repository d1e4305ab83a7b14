"""KITTI's stereo and scene-flow benchmarks, and labels in its formats for any stereo footage."""

from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

from vection.core.console import VectionError, warn
from vection.core.tasks import Row
from vection.data.dataset_format import Context, DatasetFormat, above
from vection.data.flow.datasets.benchmarks import (
    KITTI2012_FOLDERS,
    Folder,
    kitti_frames,
    refuse_merged_kittis,
    training,
)
from vection.data.sceneflow.samples import still
from vection.formats.flow import SUFFIXES

LABELS = {
    "disparity1": ("disp_occ_0", "disp_occ", "disp_0", "disp_noc_0", "disp_noc"),
    "disparity2": ("disp_occ_1", "disp_1", "disp_noc_1"),
    "flow": ("flow_occ", "flow", "flow_noc"),
}
"""Each label's folders, best first: the truth, submissions and proxies, and the truth without occlusions."""
RIGHT = {"image_2": "image_3", "colored_0": "colored_1", "image_0": "image_1"}
"""The right camera's folder, by the left one's."""


def note_if_unoccluded(folder: Path) -> None:
    """Warn if a folder of truth is one of KITTI's `_noc` ones, on which errors come out lower."""
    if "_noc" in folder.name:
        warn(f"the truth is {folder}, which leaves out occluded pixels. KITTI's main figures include them.")


class Labels:
    """Finds each sample's ground-truth files, in KITTI-style folders under a root or under its `labels`."""

    def __init__(self, root: Path, context: Context) -> None:
        """Find the preferred folder for each kind of ground truth, unless `context` wants no labels."""
        self._folders: dict[str, Path] = {}
        self._listing = cache(lambda folder: Folder(folder, SUFFIXES))
        if not context.labels:
            return
        for label, names in LABELS.items():
            places = (parent / name for parent in (root, root / "labels") for name in names)
            if folder := next(filter(Path.is_dir, places), None):
                self._folders[label] = folder
                note_if_unoccluded(folder)

    def of(self, sample: str) -> Row:
        """Return a sample's ground-truth files, by kind. The sample's name may include subfolders."""
        wanted = {label: folder / sample for label, folder in self._folders.items()}
        return {label: self._listing(path.parent)[path.name] for label, path in wanted.items()}


def _calibrations(root: Path, context: Context) -> Folder:
    """Find KITTI's folder of calibration files, one for each scene. The result is empty if there is none."""
    places = [root / "calib_cam_to_cam", root / "calib"]
    if not context.labels:  # KITTI offers them as a download of its own, which only `predict` uses.
        places.append(above(above(root)) / "data_scene_flow_calib" / root.absolute().name / places[0].name)
    return Folder(next(filter(Path.is_dir, places), places[0]), {".txt"})


def _samples(cameras: tuple[str, ...], root: Path, context: Context) -> Iterator[Row]:
    """List the samples of a KITTI stereo or scene-flow benchmark.

    The left frames come from the first of the `cameras` folders that it has. The stereo benchmarks have no
    second frames, so their samples are single stereo pairs.
    """
    left = kitti_frames(cameras, root)
    assert left is not None
    root = training(root)
    refuse_merged_kittis(root)
    right = Folder(root / RIGHT[left.path.name])
    if not right.stems:
        raise VectionError(f"{root} has no {right.path.name} folder, which holds the right camera's frames")
    labels = Labels(root, context)
    objects = Folder(root / "obj_map")
    calibrations = _calibrations(root, context)
    has_second_frames = bool(left.before("_11"))
    for name in left.before("_10"):
        first = f"{name}_10"
        row: Row = {"id": first, "scene": name} | labels.of(first) | still(left[first], right[first])
        if has_second_frames:
            row |= {"left2": left[f"{name}_11"], "right2": right[f"{name}_11"]}
        else:
            row = {column: cell for column, cell in row.items() if column not in ("disparity2", "flow")}
        if objects.stems:
            row["objects"] = objects[first]
        if not context.labels:
            row["grey"] = left.path.name == "image_0"
        if name in calibrations.stems:
            row["calibration"] = calibrations[name]
        yield row


def _format(cameras: tuple[str, ...], truth: str) -> DatasetFormat:
    """Define the dataset format of KITTI 2012 or 2015 stereo, whose left frames are in one of `cameras`.

    `truth` describes its ground-truth folders, for error messages.
    """
    return DatasetFormat(
        f"training/{cameras[0]} and {RIGHT[cameras[0]]}, with NNNNNN_10.png and any _11.png; and {truth}",
        lambda root: kitti_frames(cameras, root) is not None,
        partial(_samples, cameras),
    )


KITTI2015 = _format(("image_2",), "disp_occ_0, disp_occ_1 and flow_occ")
KITTI2012 = _format(KITTI2012_FOLDERS, "disp_occ and flow_occ")
