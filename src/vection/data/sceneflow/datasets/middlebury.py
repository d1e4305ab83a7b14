"""Middlebury's stereo datasets and ETH3D's, which have a folder for each scene."""

from collections.abc import Iterator
from pathlib import Path

from vection.core.console import VectionError
from vection.core.tasks import Row
from vection.data.dataset_format import Context, DatasetFormat
from vection.data.flow.datasets.benchmarks import Folder
from vection.data.sceneflow.samples import still
from vection.formats.files import subfolders
from vection.formats.text import read_lines

VIEWS = (("im0", "im1"), ("imL", "imR"))
"""The names of the left and right views: since 2014, and in the second version of Middlebury's benchmark."""
MAX_INFO_BYTES = 2**20
"""The largest `info.txt` that is read. A real one has two numbers."""


def _views(scene: Path) -> list[Path]:
    """Find the left and right image in a Middlebury or ETH3D scene folder, or return an empty list."""
    images = Folder(scene).stems
    for left, right in VIEWS:
        if left in images and right in images:
            return [images[left], images[right]]
    return []


def _truth(scene: Path) -> Row:
    """Find a Middlebury scene's true disparity: a PFM file, or else a grey PNG and its scale."""
    for name in ("disp0GT.pfm", "disp0.pfm"):
        if (scene / name).is_file():
            return {"disparity1": scene / name}
    picture = scene / "groundtruth.png"
    if picture.is_file():
        return {"disparity1": picture, "levels": _levels(scene / "info.txt")}
    return {}


def _levels(info: Path) -> int:
    """Read how many grey levels of `groundtruth.png` make one pixel of disparity: from 1 to 999."""
    words = [word for _, line in read_lines(info, MAX_INFO_BYTES) for word in line.split()]
    if not (words and len(words[0]) < 4 and words[0].isdecimal() and int(words[0])):
        raise VectionError(
            f"{info} must begin with the number of grey levels in groundtruth.png per pixel of disparity"
        )
    return int(words[0])


def _samples(root: Path, context: Context) -> Iterator[Row]:
    """List each Middlebury or ETH3D scene as a sample, with its truth if wanted, or else its calibration."""
    for scene in subfolders(root):
        views = _views(scene)
        if not views:
            continue
        row = {"id": scene.name, "scene": scene.name} | still(*views)
        if context.labels:
            row |= _truth(scene)
        elif (scene / "calib.txt").is_file():
            row["calibration"] = scene / "calib.txt"
        yield row


MIDDLEBURY = DatasetFormat(
    "SCENE/im0.png, im1.png and disp0.pfm or disp0GT.pfm",
    lambda root: any(map(_views, subfolders(root))),
    _samples,
)
