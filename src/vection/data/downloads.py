"""The public datasets of the published recipes: finding them among others, and what to download."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from vection.core.console import VectionError, say, warn
from vection.data.dataset_format import datasets_in, recognise
from vection.data.tasks import DATA
from vection.params.data import DataParams


class Download(NamedTuple):
    """`after` are the datasets of the stages before this one's, which cannot stand in for it."""

    page: str
    archives: list[str]
    after: tuple[str, ...] = ()


_FREIBURG = "https://lmb.informatik.uni-freiburg.de/resources/datasets"
_KITTI = "https://www.cvlibs.net/datasets/kitti"
_PRETRAINING = ("flyingchairs", "flyingthings", "flyingthings-subset")
DOWNLOADS = {
    "flyingchairs": Download(
        f"{_FREIBURG}/FlyingChairs.en.html", ["FlyingChairs.zip, about 31 GB", "FlyingChairs_train_val.txt"]
    ),
    "flyingthings": Download(
        f"{_FREIBURG}/SceneFlowDatasets.en.html",
        [
            "flyingthings3d__frames_cleanpass.tar, about 37 GB",
            "flyingthings3d__frames_finalpass.tar, about 43 GB",
            "flyingthings3d__optical_flow.tar.bz2, about 311 GB, and 621 GB unpacked",
        ],
        after=("flyingchairs",),
    ),
    "flyingthings-subset": Download(
        f"{_FREIBURG}/SceneFlowDatasets.en.html",
        [
            "FlyingThings3D_subset_image_clean.tar.bz2, about 35 GB",
            "FlyingThings3D_subset_flow.tar.bz2, about 75 GB, and 364 GB unpacked",
            "FlyingThings3D_subset_disparity.tar.bz2",
            "FlyingThings3D_subset_disparity_change.tar.bz2",
        ],
    ),
    "sintel": Download(
        "http://sintel.is.tue.mpg.de/downloads", ["MPI-Sintel-complete.zip, about 5.3 GB"], _PRETRAINING
    ),
    "kitti2012": Download(f"{_KITTI}/eval_stereo_flow.php", ["data_stereo_flow.zip, about 2 GB"]),
    "kitti2015": Download(f"{_KITTI}/eval_scene_flow.php", ["data_scene_flow.zip, about 2 GB"], _PRETRAINING),
    "kitti-raw": Download(
        f"{_KITTI}/raw_data.php", ["DATE_drive_NNNN_sync.zip of any drives; the usual set is about 175 GB"]
    ),
    "hd1k": Download("http://hci-benchmark.iwr.uni-heidelberg.de", ["hd1k_full_package.zip, about 8 GB"]),
    "carla": Download(
        "https://github.com/carla-simulator/imitation-learning",
        ["CORL2017ImitationLearningData.tar.gz, about 24 GB"],
    ),
}
"""By dataset format, which is also the name of the folder to unpack into."""


def holds(task: str, path: Path, name: str) -> bool:
    formats = {key: found for key, found in DATA[task].formats.items() if key == name}
    return any(datasets_in(formats, path))


def directions(names: Iterable[str], path: Path) -> str:
    """Indented lines that say what to download, and where to unpack it."""
    return "".join(
        "\n    ".join([f"\n  From {download.page}, unpacked into {path / name}:", *download.archives])
        for name in names
        if (download := DOWNLOADS.get(name))
    )


def missing(task: str, data: DataParams) -> list[str]:
    """The public datasets that a published recipe would train on, but `data.path` lacks."""
    if not data.prefer or not (data.mix or data.format == "auto"):
        return []
    if data.prefer not in DATA[task].formats:
        known = ", ".join(DATA[task].formats)
        raise VectionError(f'params.yaml: data.prefer must be null or one of {known}, not "{data.prefer}"')
    names = (
        [s.format for s in data.mix if s.format in DOWNLOADS and not s.subdir] if data.mix else [data.prefer]
    )
    return [name for name in names if not holds(task, data.path, name)]


def with_preferred(task: str, data: DataParams) -> DataParams:
    """`data`, set to read the datasets that it prefers; or in their place, the only one at its path."""
    if not (absent := missing(task, data)):
        return (
            data.model_copy(update={"format": data.prefer}) if data.prefer and data.format == "auto" else data
        )
    lack, formats = f"{data.path} lacks {' and '.join(absent)}", DATA[task].formats
    where = directions(absent, data.path)
    refusal = VectionError(f"{lack}.{where}\nFor other data, set data.path to that dataset's own folder.")
    if sum(map(len, datasets_in(formats, data.path))) > 1:
        raise refusal
    try:
        name, root = recognise(formats, "auto", data.path, "data")
    except VectionError as error:
        raise VectionError(f"{error}\nTo train as published, download:{where}") from None
    if data.prefer in DOWNLOADS and name in DOWNLOADS[data.prefer].after and root != data.path:
        raise refusal
    (warn if data.mix else say)(f"{lack}, so only {root} is used")
    return data.model_copy(update={"format": name, "mix": []})
