"""The Spring dataset (Mehl, Schmalfuss, Jahedi, Nalivayko and Bruhn 2023).

Each camera and each direction of flow is a download of its own, and all that are present are read:

    train/0001/frame_left/frame_left_0001.png
    train/0001/flow_FW_left/flow_FW_left_0001.flo5    from frame 1 to frame 2
    train/0001/flow_BW_left/flow_BW_left_0002.flo5    from frame 2 to frame 1
"""

from collections.abc import Iterator
from pathlib import Path

from vection.core.console import VectionError
from vection.core.tasks import Row
from vection.data.dataset_format import Context, DatasetFormat
from vection.data.flow.datasets.benchmarks import Folder
from vection.formats.files import files
from vection.formats.flow import SPRING_NAME


def _flow_folders(root: Path) -> list[Path]:
    """List the folders of flow files in the Spring dataset, in its `train` folder, or in one scene."""
    for place in ("train/*/", "[0-9]*/", ""):
        folders = sorted(root.glob(f"{place}flow_[FB]W_*/"))
        folders = [folder for folder in folders if any(folder.glob("*.flo5"))]
        if folders:
            return folders
    return []


def _samples(root: Path, context: Context) -> Iterator[Row]:
    """Yield a sample for each of Spring's flow files, for both cameras and both directions of time."""
    for folder in _flow_folders(root):
        scene = folder.absolute().parent.name
        frame_folder = f"frame_{folder.name.rpartition('_')[2]}"
        frames = Folder(folder.parent / frame_folder)
        for flow in files(folder, {".flo5"}):
            name = SPRING_NAME.fullmatch(flow.name)
            if not name:
                raise VectionError(f"{flow} is not named like Spring's flow_FW_left_0001.flo5")
            first = int(name["frame"])
            second = first + 1 if name["direction"] == "FW" else first - 1
            yield {
                "id": f"{scene}/{flow.stem}",
                "scene": scene,
                "time": min(first, second),
                "frame1": frames[f"{frame_folder}_{first:04}"],
                "frame2": frames[f"{frame_folder}_{second:04}"],
                "flow": flow,
            }


SPRING = DatasetFormat(
    "train/SCENE/frame_left, and train/SCENE/flow_FW_left with .flo5 files",
    lambda root: bool(_flow_folders(root)),
    _samples,
)
