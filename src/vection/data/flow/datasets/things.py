"""FlyingThings3D and its subset. Scene flow reads the same clips, through the same two walks."""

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
"""Each pass's folder: of the lossless download, and of the smaller one."""
_UNUSED = "all_unused_files.txt"
_LISTED_FRAME = re.compile(r"((?:TRAIN|TEST)/[A-Z]/\d+)/(?:LEFT|RIGHT)/(\d+)")


def _passes(root: Path) -> dict[str, Path]:
    found = {}
    for rendering, names in PASSES.items():
        places = (unpacked(root, name, ARCHIVES) for name in names)
        if folder := next((place for place in places if place.is_dir()), None):
            found[rendering] = folder
    return found


def _unused_frames(root: Path) -> set[tuple[str, str]]:
    """The clip and name of each frame that the authors left out, for its extreme disparity or motion."""
    found = (nearby(folder, [_UNUSED], 2) for folder in _passes(root).values())
    if not (listing := next(filter(None, found), None)):
        return set()
    lines = [(n, _LISTED_FRAME.search(line.upper().replace("\\", "/"))) for n, line in read_lines(listing)]
    frames = set()
    for number, match in list(dropwhile(lambda entry: not entry[1], lines)) or lines:  # Past any title.
        if not match:
            raise VectionError(f"{listing}, line {number} must be a frame, like TRAIN/A/0004/left/0006.png")
        frames.add((match[1], match[2]))
    say(f"Leaving out the {len(frames):,} frames that {listing} lists")
    return frames


def _neighbours(frames: Folder) -> Iterator[tuple[str, str]]:
    """The names of consecutive frames. Flow leads to the very next one, so a gap gives no pair."""
    numbered = (stem for stem in frames.stems if stem.isdecimal())
    return ((now, then) for now, then in pairwise(numbered) if int(then) == int(now) + 1)


def full_pairs(root: Path, labels: bool = True) -> Iterator[tuple[Row, Path, Path]]:
    """Each pair's row; its clip's folder of images; and that folder's place within a pass."""
    truth, unused = unpacked(root, "optical_flow", ARCHIVES), _unused_frames(root)
    for rendering, folder in _passes(root).items():
        for part, split in (("TRAIN", "train"), ("TEST", "validation")):
            for clip in (clip for letter in subfolders(folder / part) for clip in subfolders(letter)):
                place, frames = clip.relative_to(folder), Folder(clip / "left")
                scene, flows = place.as_posix(), Folder(truth / place / "into_future/left", {".pfm"})
                for now, then in _neighbours(frames):
                    if (scene, now) in unused or (scene, then) in unused:
                        continue
                    row: Row = {"id": f"{folder.name}/{scene}/{now}", "scene": scene, "split": split}
                    row |= {"pass": rendering, "frame1": frames[now], "frame2": frames[then]}
                    row |= {"flow": flows[f"OpticalFlowIntoFuture_{now}_L"]} if labels else {}
                    yield row, clip, place


def subset_pairs(root: Path) -> Iterator[tuple[Row, Path]]:
    """Each pair's row, and its split's folder. Frames run on across clips, whose last has no flow."""
    for part, split in (("train", "train"), ("val", "validation")):
        frames = Folder(root / part / "image_clean/left")
        flows = Folder(root / part / "flow/left/into_future", {".flo"})
        clip = 0
        for now, then in _neighbours(frames):
            if now not in flows.stems:
                clip += 1
                continue
            row = {"id": f"{part}/{now}", "scene": f"{part}/{clip}", "split": split}
            yield row | {"frame1": frames[now], "frame2": frames[then], "flow": flows[now]}, root / part


def _full(root: Path, context: Context) -> Iterator[Row]:
    options, truth = context.data.things, unpacked(root, "optical_flow", ARCHIVES)
    past = cache(lambda place: Folder(truth / place / "into_past/left", {".pfm"}))
    for row, _, place in full_pairs(root):
        if row["pass"] in options.passes:
            yield row
            if options.backward and row["split"] == "train":
                first, second = row["frame2"], row["frame1"]
                flow = past(place)[f"OpticalFlowIntoPast_{first.stem}_L"]
                yield row | {"id": f"{row['id']}-backward", "frame1": first, "frame2": second, "flow": flow}


def _subset(root: Path, context: Context) -> Iterator[Row]:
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
