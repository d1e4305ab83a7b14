"""Readers of the public flow datasets Middlebury, Sintel, FlyingChairs, KITTI and HD1K."""

import os
import re
from collections.abc import Collection, Iterator
from functools import partial
from itertools import dropwhile
from pathlib import Path

from vection.core.console import VectionError, say, warn
from vection.core.tasks import Row
from vection.data.dataset_format import Context, DatasetFormat, nearby, unpacked
from vection.formats import images
from vection.formats.files import entries, files, subfolders
from vection.formats.text import read_lines

KITTI2012_FOLDERS = ("colored_0", "image_0")
SINTEL_PASSES = ("clean", "final")
CHAIRS_SPLITS = ("FlyingChairs_train_val.txt", "chairs_split.txt")  # The second is RAFT's name for it.


class Folder:
    """A folder's files, looked up by their names without the extension.

    Attributes:
        stems: each file with one of the wanted extensions, by that name, in natural order.
    """

    def __init__(self, path: Path, suffixes: Collection[str] = images.SUFFIXES) -> None:
        self.path = path
        self.stems = {file.stem: file for file in files(path, suffixes)}

    def __getitem__(self, stem: str) -> Path:
        """Return the folder's file with this stem, or raise an error that the dataset may be incomplete."""
        if stem not in self.stems:
            raise VectionError(f"{self.path} has no file named {stem}. Is the dataset complete?")
        return self.stems[stem]

    def before(self, ending: str) -> list[str]:
        """List the names that end with `ending`, each without that ending."""
        return [stem.removesuffix(ending) for stem in self.stems if stem.endswith(ending)]

    def kitti_pair(self, scene: str) -> list[Path]:
        """Return frames 10 and 11 of a KITTI scene. Multi-view downloads have 21, but only 10 has truth."""
        return [self[f"{scene}_10"], self[f"{scene}_11"]]


def training(root: Path) -> Path:
    """Return a dataset's `training` subfolder, or `root` itself if it has none."""
    return root / "training" if (root / "training").is_dir() else root


def submitted(root: Path) -> Path:
    """Return the folder of a benchmark to predict on: its test set if present, and otherwise `training`."""
    for part in (root / "testing", root / "test"):
        if _is_benchmark(part):
            # KITTI's two parts use the same names, so `vection score` could not tell them apart.
            say(f"Taking the test set, which has no truth. For results to score, name {root / 'training'}.")
            return part
    return training(root)


def _is_benchmark(part: Path) -> bool:
    """Tell whether a folder holds frames as KITTI or Sintel lays them out."""
    return any((part / name).is_dir() for name in ("image_2", *KITTI2012_FOLDERS, *SINTEL_PASSES))


def _middlebury_frames(root: Path) -> Path | None:
    """Find Middlebury's folder of frames: the colour download, or else the grey one."""
    places = (unpacked(root, name, "other-*") for name in ("other-data", "other-data-gray"))
    return next((place for place in places if place.is_dir()), None)


def _middlebury(root: Path, context: Context) -> Iterator[Row]:
    """Yield a row for each Middlebury scene that has truth."""
    frames_folder = _middlebury_frames(root)
    assert frames_folder is not None
    truth = unpacked(root, "other-gt-flow", "other-*")
    for scene in subfolders(truth / truth.name) or subfolders(truth):
        frames = Folder(frames_folder / scene.name)
        yield {
            "id": scene.name,
            "scene": scene.name,
            "frame1": frames["frame10"],
            "frame2": frames["frame11"],
            "flow": Folder(scene, {".flo"})["flow10"],
        }


def _sintel_part(root: Path, name: str) -> Path:
    """Find one of Sintel's folders, such as `flow`. It comes as one download, or as two."""
    part = unpacked(root, f"training/{name}", "MPI-Sintel-training_*")
    return part if part.is_dir() else root / name


def sintel_invalid(flow: Path) -> Row:
    """Find Sintel's mask of invalid pixels for a flow file, as `{"invalid": path}`; or return `{}`."""
    flows = Path(os.path.abspath(flow)).parent.parent
    masks = flows.parent / "invalid"
    if flows.name != "flow" or not masks.is_dir():
        return {}
    mask = masks / flow.absolute().parent.name / f"{flow.stem}.png"
    if not mask.is_file():
        warn(f"{mask} does not exist, so all pixels of {flow} count as valid")
        return {}
    return {"invalid": mask}


def _is_sintel(root: Path) -> bool:
    """Tell whether a folder has Sintel's flow, and the frames of at least one of its passes."""
    has_frames = any(_sintel_part(root, rendering).is_dir() for rendering in SINTEL_PASSES)
    return has_frames and _sintel_part(root, "flow").is_dir()


def _sintel(root: Path, context: Context) -> Iterator[Row]:
    """Yield a row for each of Sintel's flow files, once for each pass that is present."""
    truth = _sintel_part(root, "flow")
    for rendering in SINTEL_PASSES:
        for scene in subfolders(_sintel_part(root, rendering)):
            frames = Folder(scene)
            flows = Folder(truth / scene.name, {".flo"})
            if not flows.stems:
                warn(f"{flows.path} has no .flo file, so {scene} is left out")
            for stem, flow in flows.stems.items():
                if not stem.removeprefix("frame_").isdecimal():
                    raise VectionError(f"{flow} is not named like Sintel's frame_0001.flo")
                time = int(stem.removeprefix("frame_"))
                row: Row = {
                    "id": f"{rendering}/{scene.name}/{stem}",
                    "scene": scene.name,
                    "time": time,
                    "frame1": frames[stem],
                    "frame2": frames[f"frame_{time + 1:04}"],
                    "flow": flow,
                    "pass": rendering,
                }
                yield row | sintel_invalid(flow)


def _chairs_data(root: Path) -> Path:
    """Return FlyingChairs' `data` folder, or `root` itself if the user pointed at that folder."""
    return root / "data" if (root / "data").is_dir() else root


def _is_chairs(root: Path) -> bool:
    """Tell whether a folder holds FlyingChairs.

    A user's own pairs may also be named `_img1` and `_img2`. Without flow or PPM files they are footage.
    """
    found = entries(_chairs_data(root))
    has_its_names = any(path.stem.endswith("_img1") for path in found)
    return has_its_names and any(path.suffix.lower() in (".flo", ".ppm") for path in found)


def _chairs(root: Path, context: Context) -> Iterator[Row]:
    """Yield a row for each FlyingChairs pair, with the official split if its list is nearby."""
    data = _chairs_data(root)
    frames = Folder(data)
    flows = Folder(data, {".flo"})
    listing = nearby(data, CHAIRS_SPLITS, 2)
    say(f"The split is that of {listing}" if listing else f"Without {CHAIRS_SPLITS[0]}, the split is our own")
    official = _chairs_split(listing) if listing else []
    for name in frames.before("_img1"):
        row = {"id": name, "scene": name, "frame1": frames[f"{name}_img1"], "frame2": frames[f"{name}_img2"]}
        if listing:
            if not name.isdecimal() or not 0 < int(name) <= len(official):
                raise VectionError(f"{listing} has {len(official):,} lines, and so none for pair {name}")
            row["split"] = official[int(name) - 1]
        yield row | {"flow": flows[f"{name}_flow"]}


def _chairs_split(listing: Path) -> list[str]:
    """Read FlyingChairs' official split, as `train` or `validation` for each pair in order."""
    sides = []
    # Lines at the top that have a word in them are a title.
    lines = dropwhile(lambda entry: re.search(r"[^\W\d]{2}", entry[1]), read_lines(listing))
    for number, line in lines:
        # NumPy and spreadsheets write the file's 1 and 2 with decimals, such as 1.000e+00.
        if not re.fullmatch(r"[12]([.,]0*(e\+?0+)?)?", line, re.I):
            raise VectionError(f'{listing}, line {number} must be 1 (train) or 2 (validation), not "{line}"')
        sides.append("train" if line[0] == "1" else "validation")
    return sides


def refuse_merged_kittis(part: Path) -> None:
    """Refuse a folder that both KITTI 2012 and 2015 were unpacked into, since their files share names."""
    if all((part / name).is_dir() for name in ("disp_occ", "disp_occ_0")):
        raise VectionError(
            f"{part} holds both KITTI 2012 (disp_occ) and KITTI 2015 (disp_occ_0), so one's flow_occ has "
            "overwritten the other's. Unpack each into a folder of its own."
        )


def kitti_frames(folders: tuple[str, ...], root: Path) -> Folder | None:
    """Return the first of the named subfolders of a KITTI dataset that holds frame pairs, or None."""
    for name in folders:
        frames = Folder(training(root) / name)
        if frames.before("_10"):
            return frames
    return None


def _kitti(folders: tuple[str, ...], root: Path, context: Context) -> Iterator[Row]:
    """Yield the files of each KITTI flow sample, taking frames from the first of `folders` that has any."""
    frames = kitti_frames(folders, root)
    assert frames is not None
    refuse_merged_kittis(training(root))
    choices = (Folder(training(root) / name) for name in ("flow_occ", "flow_noc"))
    flows = next((folder for folder in choices if folder.stems), None)
    if flows is None:
        warn(f"{training(root)} has no flow_occ folder, so its pairs are unlabelled")
    elif flows.path.name == "flow_noc":
        warn(
            f"{training(root)} has no flow_occ folder, so flow_noc is used, which leaves out occluded pixels"
        )
    for name in frames.before("_10"):
        first, second = frames.kitti_pair(name)
        row = {"id": first.stem, "scene": name, "frame1": first, "frame2": second}
        yield row | ({"flow": flows[first.stem]} if flows else {})


def _kitti_format(folders: tuple[str, ...]) -> DatasetFormat:
    """Define the dataset format of KITTI 2012 or 2015 flow, whose frames are in one of `folders`."""
    return DatasetFormat(
        f"training/{folders[0]}/NNNNNN_10.png and _11.png, and training/flow_occ",
        lambda root: kitti_frames(folders, root) is not None,
        partial(_kitti, folders),
    )


def _hd1k_part(root: Path, part: str) -> Path:
    """Find one of HD1K's folders, which may lie in a folder named after its archive."""
    return unpacked(root, part, "hd1k_*")


def _hd1k(root: Path, context: Context) -> Iterator[Row]:
    """Yield a row for each two consecutive frames of HD1K.

    The truth is in KITTI's encoding. A sequence's last frame has truth too, but no second frame.
    """
    frames = Folder(_hd1k_part(root, "hd1k_input/image_2"))
    flows = Folder(_hd1k_part(root, "hd1k_flow_gt/flow_occ"))
    for stem, frame in frames.stems.items():
        scene, _, time = stem.partition("_")
        second = frames.stems.get(f"{scene}_{int(time) + 1:04}") if time.isdecimal() else None
        if second:
            row = {"id": stem, "scene": scene, "time": int(time)}
            yield row | {"frame1": frame, "frame2": second, "flow": flows[stem]}


MIDDLEBURY = DatasetFormat(
    "other-data[-gray]/SCENE/frame10.png and frame11.png, and other-gt-flow/SCENE/flow10.flo",
    lambda root: _middlebury_frames(root) is not None,
    _middlebury,
)
SINTEL = DatasetFormat(
    "training/clean or training/final, and training/flow",
    _is_sintel,
    _sintel,
)
FLYINGCHAIRS = DatasetFormat(
    "data/NNNNN_img1.ppm, _img2.ppm and _flow.flo",
    _is_chairs,
    _chairs,
)
HD1K = DatasetFormat(
    "hd1k_input/image_2/NNNNNN_NNNN.png, and hd1k_flow_gt/flow_occ",
    lambda root: _hd1k_part(root, "hd1k_input/image_2").is_dir(),
    _hd1k,
)
KITTI2012 = _kitti_format(KITTI2012_FOLDERS)
KITTI2015 = _kitti_format(("image_2",))
