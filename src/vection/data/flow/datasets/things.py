"""Readers of FlyingThings3D and of its subset. The scene-flow readers share their lists of pairs."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import dropwhile, pairwise
from pathlib import Path

from vection.core.console import VectionError, say
from vection.core.tasks import Row
from vection.data.dataset_format import Context, DatasetFormat, nearby, unpacked
from vection.data.flow.datasets.benchmarks import Folder
from vection.formats.files import subfolders
from vection.formats.text import read_lines

ARCHIVES = "flyingthings3d__*"
PASSES = {
    "clean": ("frames_cleanpass", "frames_cleanpass_webp"),
    "final": ("frames_finalpass", "frames_finalpass_webp"),
}
"""The folder of each pass: in the lossless download, and in the smaller WebP one."""
_UNUSED = "all_unused_files.txt"
_LISTED_FRAME = re.compile(r"((?:TRAIN|TEST)/[A-Z]/\d+)/(?:LEFT|RIGHT)/(\d+)")


def _passes(root: Path) -> dict[str, Path]:
    """Find FlyingThings3D's folder of frames for each rendering pass, preferring the lossless download."""
    found: dict[str, Path] = {}
    for rendering, names in PASSES.items():
        for name in names:
            folder = unpacked(root, name, ARCHIVES)
            if folder.is_dir():
                found.setdefault(rendering, folder)
    return found


def _unused_frames(root: Path) -> set[tuple[str, str]]:
    """Return the (clip, frame name) of each frame on FlyingThings3D's official list of unused frames.

    Those have extreme disparity or motion. The set is empty unless the list is nearby.
    """
    candidates = (nearby(folder, [_UNUSED], 2) for folder in _passes(root).values())
    listing = next(filter(None, candidates), None)
    if not listing:
        return set()
    lines = [(n, _LISTED_FRAME.search(line.upper().replace("\\", "/"))) for n, line in read_lines(listing)]
    # Whatever stands above the first frame is a title.
    lines = list(dropwhile(lambda entry: not entry[1], lines)) or lines
    frames = set()
    for number, match in lines:
        if not match:
            raise VectionError(f"{listing}, line {number} must be a frame, like TRAIN/A/0004/left/0006.png")
        frames.add((match[1], match[2]))
    say(f"Leaving out the {len(frames):,} frames that {listing} lists")
    return frames


def _consecutive_names(frames: Folder) -> Iterator[tuple[str, str]]:
    """Yield the names of each pair of frames in a folder whose numbers differ by exactly one."""
    numbered = (stem for stem in frames.stems if stem.isdecimal())
    return ((first, second) for first, second in pairwise(numbered) if int(second) == int(first) + 1)


def _clips(pass_folder: Path) -> Iterator[tuple[Path, str]]:
    """Yield each clip folder of a FlyingThings3D pass, such as `TRAIN/A/0000`, with its official split."""
    for part, split in (("TRAIN", "train"), ("TEST", "validation")):
        for letter in subfolders(pass_folder / part):
            for clip in subfolders(letter):
                yield clip, split


def full_pairs(root: Path, labels: bool = True) -> Iterator[tuple[Row, Path, Path]]:
    """List the left camera's pairs in the full FlyingThings3D, for each pass that is present.

    Args:
        labels: whether to find each pair's flow too.

    Yields:
        The pair's row, its clip's folder of images, and that folder's path within a pass.
    """
    truth = unpacked(root, "optical_flow", ARCHIVES)
    unused = _unused_frames(root)
    for rendering, folder in _passes(root).items():
        for clip, split in _clips(folder):
            place = clip.relative_to(folder)
            scene = place.as_posix()
            frames = Folder(clip / "left")
            flows = Folder(truth / place / "into_future/left", {".pfm"})
            for first, second in _consecutive_names(frames):
                if (scene, first) in unused or (scene, second) in unused:
                    continue
                row: Row = {
                    "id": f"{folder.name}/{scene}/{first}",
                    "scene": scene,
                    "split": split,
                    "pass": rendering,
                    "frame1": frames[first],
                    "frame2": frames[second],
                }
                if labels:
                    row["flow"] = flows[f"OpticalFlowIntoFuture_{first}_L"]
                yield row, clip, place


def subset_pairs(root: Path) -> Iterator[tuple[Row, Path]]:
    """List the left camera's pairs in the FlyingThings3D subset.

    Its frames are numbered on from one clip to the next. A clip ends at a frame that has no flow.

    Yields:
        The pair's row, and the `train` or `val` folder that it is in.
    """
    for part, split in (("train", "train"), ("val", "validation")):
        frames = Folder(root / part / "image_clean/left")
        flows = Folder(root / part / "flow/left/into_future", {".flo"})
        clip = 0
        for first, second in _consecutive_names(frames):
            if first not in flows.stems:
                clip += 1
                continue
            row = {"id": f"{part}/{first}", "scene": f"{part}/{clip}", "split": split}
            yield row | {"frame1": frames[first], "frame2": frames[second], "flow": flows[first]}, root / part


def _full(root: Path, context: Context) -> Iterator[Row]:
    """Yield the full FlyingThings3D's flow samples for the chosen passes, and reversed ones if asked for."""
    options = context.data.things
    truth = unpacked(root, "optical_flow", ARCHIVES)
    backward_flows = cache(lambda place: Folder(truth / place / "into_past/left", {".pfm"}))
    for row, _, place in full_pairs(root):
        if row["pass"] not in options.passes:
            continue
        yield row
        if options.backward and row["split"] == "train":
            yield row | {
                "id": f"{row['id']}-backward",
                "frame1": row["frame2"],
                "frame2": row["frame1"],
                "flow": backward_flows(place)[f"OpticalFlowIntoPast_{row['frame2'].stem}_L"],
            }


def _subset(root: Path, context: Context) -> Iterator[Row]:
    """Yield a flow sample for each pair of frames in the FlyingThings3D subset."""
    return (row for row, _ in subset_pairs(root))


FULL = DatasetFormat(
    "frames_cleanpass[_webp]/TRAIN/A/0000/left, and optical_flow",
    lambda root: bool(_passes(root)),
    _full,
)
SUBSET = DatasetFormat(
    "train/image_clean/left, and train/flow/left/into_future",
    lambda root: any((root / part / "image_clean").is_dir() for part in ("train", "val")),
    _subset,
)
