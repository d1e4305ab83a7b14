"""Recognise a dataset's ground truth and frames by their paths, so that no prediction overwrites them.

A command cannot list them as its inputs: predicting reads no truth, and the output may lie in another
dataset altogether. These are the layouts that the readers in `vection.data` know.
"""

import os
import re
from itertools import pairwise
from pathlib import Path

from vection.formats.files import entries
from vection.formats.marks import is_result

_TRUTH_FOLDER = re.compile(r"flow|disp_[01]|disparity|disparity_change|obj_map|invalid")
"""Names that users may also give to results. They are truth only beside a dataset's frames."""
_BENCHMARK_TRUTH_FOLDER = re.compile(r"(flow|disp)_(occ|noc)(_[01])?|other-gt-flow")
"""Names that only the truth of KITTI, HD1K and Middlebury has."""
_FRAMES_FOLDER = re.compile(r"left|right|image_0?[0-3]|colored_[01]|clean|final|image_clean|frames_\w+pass")
"""The names of the folders in which datasets keep their frames."""
_TRUTH_FILES = {
    re.compile(r"disp[01](gt)?\.pfm"): "im0.",
    re.compile(r"groundtruth\.png"): "iml.",
    re.compile(r"(.+)_flow\.flo"): r"\1_img1.",
}
"""The names of truth that lies among its frames, each with the start of a frame's name."""
_TRUTH_SUFFIXES = (".png", ".pfm", ".npy", ".flo")
_MAX_DEPTH = 3
"""How many folders above a file may name its kind, as in `flow/left/into_future/0000000.flo`."""
_FLYINGTHINGS_TRUTH = ("optical_flow", "disparity", "disparity_change")
"""FlyingThings3D nests its truth deeper. Each of these folders holds TRAIN and TEST."""


def truth_in(folder: Path) -> Path | None:
    """Return a ground-truth file that writing predictions to `folder` would replace, mix with or hide.

    Predictions may serve as labels, so a folder that is empty or holds only marked results has no truth.
    """
    folder = Path(os.path.realpath(folder))
    if not _is_truth_folder(folder):
        return None
    # The readers prefer `disp_0` to `labels/disp_0`, so results in the first would hide the second.
    found = entries(folder) + entries(folder.parent / "labels" / folder.name)
    labels = (path for path in found if path.suffix.lower() in _TRUTH_SUFFIXES)
    return next((path for path in labels if not is_result(path)), None)


def dataset_files(paths: list[Path]) -> list[Path]:
    """Select the paths that are a dataset's ground truth or frames, and not vection's own predictions."""
    real = {path: Path(os.path.realpath(path)) for path in paths if path.is_file()}
    folders = {file.parent for file in real.values()}
    truth_folders = set(filter(_is_truth_folder, folders))
    frames_folders = set(filter(_is_frames_folder, folders))

    def belongs(file: Path) -> bool:
        """Tell whether a file is a dataset's ground truth or frame, by its folder and its name."""
        if file.parent in truth_folders:
            return file.suffix.lower() in _TRUTH_SUFFIXES
        if file.parent in frames_folders:
            return file.suffix.lower() == ".png"  # No result is written in another image format there.
        return _is_truth_among_frames(file)

    return [path for path, file in real.items() if belongs(file) and not is_result(file)]


def _is_truth_folder(folder: Path) -> bool:
    """Tell whether an absolute path is a folder in which a known dataset layout keeps ground truth."""
    lineage = [folder, *folder.parents]
    for child, parent in pairwise(lineage):
        if parent.name in _FLYINGTHINGS_TRUTH and child.name in ("TRAIN", "TEST"):
            return True
    for part in lineage[:_MAX_DEPTH]:
        if _BENCHMARK_TRUTH_FOLDER.fullmatch(part.name):
            return True
        if _TRUTH_FOLDER.fullmatch(part.name) and _labels_belong_in(part.parent):
            return True
    return False


def _labels_belong_in(folder: Path) -> bool:
    """Tell whether a folder is named `labels`, or holds a dataset's folders of frames."""
    names = [entry.name.lower() for entry in entries(folder)]
    return folder.name == "labels" or any(map(_FRAMES_FOLDER.fullmatch, names))


def _is_frames_folder(folder: Path) -> bool:
    """Tell whether a folder holds a dataset's frames, judging by its name and the folders beside it."""
    if not _FRAMES_FOLDER.fullmatch(folder.name.lower()):
        return False
    beside = (entry for entry in entries(folder.parent) if entry != folder)
    return any(_FRAMES_FOLDER.fullmatch(entry.name.lower()) or _is_truth_folder(entry) for entry in beside)


def _is_truth_among_frames(file: Path) -> bool:
    """Tell whether a file is named like Middlebury's or FlyingChairs' truth, and lies beside its frame."""
    for pattern, frame in _TRUTH_FILES.items():
        if named := pattern.fullmatch(file.name.lower()):
            return any(name.lower().startswith(named.expand(frame)) for name in os.listdir(file.parent))
    return False
