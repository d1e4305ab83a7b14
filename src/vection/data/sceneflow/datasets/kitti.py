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
    if "_noc" in folder.name:
        warn(f"the truth is {folder}, which leaves out occluded pixels, as the benchmark's headline does not")


class Labels:
    """The label folders in `root`, or else in `root/labels`."""

    def __init__(self, root: Path, context: Context) -> None:
        places = {n: [top / f for top in (root, root / "labels") for f in LABELS[n]] for n in LABELS}
        found = {name: [place for place in places[name] if place.is_dir()] for name in LABELS}
        self._folders = {name: folders[0] for name, folders in found.items() if folders and context.labels}
        self._listing = cache(lambda folder: Folder(folder, SUFFIXES))
        for folder in self._folders.values():
            note_if_unoccluded(folder)

    def of(self, sample: str) -> Row:
        """The files named after a sample, which may lie in subfolders."""
        wanted = {name: folder / sample for name, folder in self._folders.items()}
        return {name: self._listing(path.parent)[path.name] for name, path in wanted.items()}


def _calibrations(root: Path, context: Context) -> Folder:
    places = [root / "calib_cam_to_cam", root / "calib"]
    if not context.labels:  # A download of its own, which only `predict` uses.
        places.append(above(above(root)) / "data_scene_flow_calib" / root.absolute().name / places[0].name)
    return Folder(next(filter(Path.is_dir, places), places[0]), {".txt"})


def _samples(cameras: tuple[str, ...], root: Path, context: Context) -> Iterator[Row]:
    """The stereo benchmarks come without the second frames, and so give stills."""
    left, root = kitti_frames(cameras, root), training(root)
    assert left is not None
    refuse_merged_kittis(root)
    right = Folder(root / RIGHT[left.path.name])
    if not right.stems:
        raise VectionError(f"{root} has no {right.path.name} folder, which holds the right camera's frames")
    labels, objects, calibrations = (
        Labels(root, context),
        Folder(root / "obj_map"),
        _calibrations(root, context),
    )
    moves = bool(left.before("_11"))
    for name in left.before("_10"):
        first = f"{name}_10"
        row: Row = {"id": first, "scene": name} | labels.of(first) | still(left[first], right[first])
        if moves:
            row |= {"left2": left[f"{name}_11"], "right2": right[f"{name}_11"]}
        else:
            row = {column: cell for column, cell in row.items() if column not in ("disparity2", "flow")}
        row |= {"objects": objects[first]} if objects.stems else {}
        row |= {} if context.labels else {"grey": left.path.name == "image_0"}
        yield row | ({"calibration": calibrations[name]} if name in calibrations.stems else {})


def _format(cameras: tuple[str, ...], truth: str) -> DatasetFormat:
    return DatasetFormat(
        f"training/{cameras[0]} and {RIGHT[cameras[0]]}, with NNNNNN_10.png and any _11.png; and {truth}",
        lambda root: kitti_frames(cameras, root) is not None,
        partial(_samples, cameras),
    )


KITTI2015 = _format(("image_2",), "disp_occ_0, disp_occ_1 and flow_occ")
KITTI2012 = _format(KITTI2012_FOLDERS, "disp_occ and flow_occ")
