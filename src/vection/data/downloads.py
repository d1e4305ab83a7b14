"""The public datasets that the published recipes train on: where to download them, and finding them."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from vection.core.console import VectionError, say, warn
from vection.data.dataset_format import datasets_in, recognise
from vection.data.tasks import DATA
from vection.params.data import DataParams


class Download(NamedTuple):
    """Where to get one public dataset.

    Attributes:
        page: the publisher's download page.
        archives: the files to download from there, with their sizes.
        after: the datasets of earlier training stages, which must not be used in this one's place.
    """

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
"""The downloads of each dataset format. Its name is also that of the folder to unpack them into."""


def holds(task: str, path: Path, name: str) -> bool:
    """Tell whether a dataset with the format `name` lies at `path` or just below it."""
    formats = {key: found for key, found in DATA[task].formats.items() if key == name}
    return any(datasets_in(formats, path))


def directions(names: Iterable[str], path: Path) -> str:
    """Say what to download for these datasets, and where below `path` to unpack it.

    Returns:
        Indented lines, each after a line break, to append to a message.
    """
    lines = []
    for name in names:
        if name in DOWNLOADS:
            lines.append(f"  From {DOWNLOADS[name].page}, unpacked into {path / name}:")
            lines += [f"    {archive}" for archive in DOWNLOADS[name].archives]
    return "".join(f"\n{line}" for line in lines)


def missing(task: str, data: DataParams) -> list[str]:
    """List the public datasets that a published recipe would train on, but that `data.path` lacks."""
    if not data.prefer or not (data.mix or data.format == "auto"):
        return []
    if data.prefer not in DATA[task].formats:
        known = ", ".join(DATA[task].formats)
        raise VectionError(f'params.yaml: data.prefer must be null or one of {known}, not "{data.prefer}"')
    if data.mix:
        wanted = [source.format for source in data.mix if source.format in DOWNLOADS and not source.subdir]
    else:
        wanted = [data.prefer]
    return [name for name in wanted if not holds(task, data.path, name)]


def with_preferred(task: str, data: DataParams) -> DataParams:
    """Return the `data` params, set to read the public datasets that the recipe is meant to train on.

    If those are absent and `data.path` holds exactly one other dataset, that one is read instead. The
    exception is an earlier training stage's dataset in a subfolder, which was downloaded for that stage.
    """
    absent = missing(task, data)
    if not absent:
        if data.prefer and data.format == "auto":
            return data.model_copy(update={"format": data.prefer})
        return data

    formats = DATA[task].formats
    problem = f"{data.path} lacks {' and '.join(absent)}"
    downloads = directions(absent, data.path)
    refusal = VectionError(
        f"{problem}.{downloads}\nFor other data, set data.path to that dataset's own folder."
    )
    if sum(map(len, datasets_in(formats, data.path))) > 1:
        raise refusal
    try:
        name, root = recognise(formats, "auto", data.path, "data")
    except VectionError as error:
        raise VectionError(f"{error}\nTo train as published, download:{downloads}") from None
    is_an_earlier_stages = data.prefer in DOWNLOADS and name in DOWNLOADS[data.prefer].after
    if is_an_earlier_stages and root != data.path:
        raise refusal
    tell = warn if data.mix else say
    tell(f"{problem}, so only {root} is used")
    return data.model_copy(update={"format": name, "mix": []})
