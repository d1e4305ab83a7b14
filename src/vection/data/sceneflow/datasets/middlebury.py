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
"""Since 2014, and in the second version of Middlebury's benchmark."""


def _views(scene: Path) -> list[Path]:
    images = Folder(scene).stems
    return next(
        ([images[left], images[right]] for left, right in VIEWS if {left, right} <= images.keys()), []
    )


def _truth(scene: Path) -> Row:
    if exact := next((p for name in ("disp0GT.pfm", "disp0.pfm") if (p := scene / name).is_file()), None):
        return {"disparity1": exact}
    if (grey := scene / "groundtruth.png").is_file():
        return {"disparity1": grey, "levels": _levels(scene / "info.txt")}
    return {}


def _levels(info: Path) -> int:
    words = [word for _, line in read_lines(info, 2**20) for word in line.split()]
    if not (words and len(words[0]) < 4 and words[0].isdecimal() and int(words[0])):
        raise VectionError(
            f"{info} must begin with the grey levels of groundtruth.png per pixel of disparity"
        )
    return int(words[0])


def _samples(root: Path, context: Context) -> Iterator[Row]:
    for scene in subfolders(root):
        if views := _views(scene):
            row = {"id": scene.name, "scene": scene.name} | still(*views)
            if context.labels:
                yield row | _truth(scene)
            else:
                yield row | ({"calibration": scene / "calib.txt"} if (scene / "calib.txt").is_file() else {})


MIDDLEBURY = DatasetFormat(
    "SCENE/im0.png, im1.png and disp0.pfm or disp0GT.pfm",
    lambda root: any(map(_views, subfolders(root))),
    _samples,
)
