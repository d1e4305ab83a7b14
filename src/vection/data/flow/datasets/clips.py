"""The clips in a folder of videos, stacks and frames; and telling the user how they were understood."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import islice
from pathlib import Path

import numpy as np

from vection.core.console import say, some, warn
from vection.formats import images, video
from vection.formats.arrays import read_head
from vection.formats.files import entries, files, subfolders, walk
from vection.formats.frame_names import FrameSequence, Pairing, find_sequences, other_pairing
from vection.formats.marks import is_result

SUFFIXES = images.SUFFIXES | video.SUFFIXES
_STACK_SUFFIXES = {".tif", ".tiff", ".png", ".webp", ".gif"}
_PAIRED_FOLDERS = [("before", "after"), ("prev", "next"), ("frame1", "frame2")]


@dataclass(frozen=True)
class Clip:
    """A video, a stack of `pages` in one image file, or a sequence of `frames`.

    Attributes:
        path: its file, or its first frame.
        rule: how it was recognised, such as `by camera`.
        gaps: the indices of the frames that must not be paired with the next.
        recording: the `path` of the first camera that filmed the same thing, if there are several.
        channel: which of a file's stacks it is, if the file has several.
        result_name: for a single pair from a table, the name of its prediction.
    """

    path: Path
    rule: str
    frames: list[Path] = field(default_factory=list)
    pages: list[int] = field(default_factory=list)
    gaps: frozenset[int] = frozenset()
    recording: Path | None = None
    channel: str = ""
    result_name: str = ""

    @property
    def is_video(self) -> bool:
        return not (self.frames or self.pages)

    def length(self) -> int:
        """The number of frames. For a video it is what the header suggests, or 0."""
        return video.Video(self.path).length if self.is_video else len(self.frames or self.pages)

    def read(self, step: int = 1) -> Iterator[tuple[Fraction | None, np.ndarray]]:
        """Each `step`th frame as `images.read_pixels` gives it, after its time if this is a video."""
        if self.is_video:
            kept = islice(video.Video(self.path).unconverted(), 0, None, step)
            return ((time, convert()) for time, convert in kept)
        if self.pages:
            return ((None, pixels) for pixels in images.read_pages(self.path, self.pages[::step]))
        return ((None, images.read_pixels(path)) for path in self.frames[::step])

    def origin(self, index: int) -> tuple[Path, int]:
        """The user's file that holds a frame, and the frame's place in it."""
        if self.frames:
            return self.frames[index], 0
        return self.path, self.pages[index] if self.pages else index

    def frame_name(self, index: int) -> str:
        return str(self.frames[index]) if self.frames else f"frame {self.origin(index)[1]} of {self.path}"


@dataclass(frozen=True)
class Reading:
    """How to read a folder of frames.

    Attributes:
        pairing_option, gaps_option: how the user sets these two, for messages.
            Without the latter, gaps go unsaid.
    """

    pairing: Pairing
    keep_gaps: bool
    pairing_option: str
    gaps_option: str


def clips_in_file(path: Path) -> list[Clip]:
    """The clips of a video or a stack; none for a single picture."""
    suffix = path.suffix.lower()
    stacks = images.stacks(path) if suffix in _STACK_SUFFIXES else []
    # The older kind of GIF has no timing, and FFmpeg decodes only its first frame.
    if suffix in video.SUFFIXES and (suffix != ".gif" or (stacks and read_head(path, 6) != b"GIF87a")):
        return [Clip(path, "from video")]
    return [
        Clip(path, "by page", pages=pages, channel=str(channel) if len(stacks) > 1 else "")
        for channel, pages in enumerate(stacks)
    ]


def find_clips(root: Path, reading: Reading, ignored: Path | None = None) -> list[Clip]:
    """Every clip at or below `root`. It says what it leaves out, and where the names are ambiguous."""
    if root.is_file():
        return clips_in_file(root)
    clips: list[Clip] = []
    results: list[Path] = []
    pictures: dict[Path, list[Path]] = {}
    for folder in walk(root):
        for path in (path for path in files(folder, SUFFIXES) if path != ignored and not path.is_dir()):
            if is_result(path):
                results.append(path)
            elif held := clips_in_file(path):
                clips += held
            else:
                pictures.setdefault(folder, []).append(path)
    if results:
        say(f"Left out earlier results: {some(results)}")
    kinds = {path.suffix.lower(): path for folder in walk(root) for path in entries(folder) if path.is_file()}
    if misnamed := [
        path for suffix, path in kinds.items() if suffix not in SUFFIXES and video.is_video(path)
    ]:
        warn(f"left out videos named like {some(misnamed)}. To read them, end their names in .mp4.")
    sequences = _sequences(pictures, reading)
    clips += [
        Clip(
            one.frames[0],
            one.rule,
            one.frames,
            [],
            frozenset(() if reading.keep_gaps else one.gaps),
            one.recording,
        )
        for one in sequences
        if len(one.frames) > 1
    ]
    if clips and (strays := [one.frames[0] for one in sequences if len(one.frames) == 1]):
        warn(
            f"no other frame is named like {some(strays)}. To take a folder's images as one clip "
            f"anyway, use {reading.pairing_option} sequence."
        )
    if reading.gaps_option:
        warn_of_gaps(clips, reading.gaps_option)
    order = {folder: index for index, folder in enumerate(walk(root))}
    return sorted(clips, key=lambda clip: order[clip.path.parent])


def warn_of_gaps(clips: Sequence[Clip], option: str) -> None:
    if gaps := [clip.frames[gap] for clip in clips for gap in sorted(clip.gaps)]:
        warn(
            f"frames are missing after {some(gaps)}, so no pair spans the gap. "
            f"To pair across gaps, use {option}."
        )


def _sequences(pictures: dict[Path, list[Path]], reading: Reading) -> list[FrameSequence]:
    sequences: list[FrameSequence] = []
    others: dict[Pairing, Path] = {}
    for parent in dict.fromkeys(folder.parent for folder in pictures):
        if shots := _across_folders(parent, pictures, reading.pairing):
            pictures = {f: frames for f, frames in pictures.items() if f not in (p.parent for p in shots[0])}
            sequences += [FrameSequence(shot, "in pairs") for shot in shots]
            others.setdefault(Pairing.CAMERA, shots[0][0])
    for frames in pictures.values():
        found = find_sequences(frames, reading.pairing)
        sequences += found
        if other := other_pairing(found):
            others.setdefault(other, frames[0])
    meanings = {
        Pairing.CAMERA: "cameras, each to be paired in time",
        Pairing.PAIRS: "the two frames of a pair",
    }
    for other, example in others.items() if reading.pairing is Pairing.AUTO else ():
        say(f"If names like {example} tell apart {meanings[other]}, use {reading.pairing_option} {other}")
    return sequences


def _across_folders(parent: Path, pictures: dict[Path, list[Path]], pairing: Pairing) -> list[list[Path]]:
    """Pairs such as `before/cat.png` and `after/cat.png`."""
    folders = {folder.name.lower(): pictures[folder] for folder in subfolders(parent) if folder in pictures}
    forced = [tuple(folders)] if pairing is Pairing.PAIRS and len(folders) == 2 else []
    for earlier, later in [*_PAIRED_FOLDERS, *forced] if pairing in (Pairing.AUTO, Pairing.PAIRS) else []:
        first, second = folders.get(earlier, []), folders.get(later, [])
        if first and [frame.stem for frame in first] == [frame.stem for frame in second]:
            return [list(shot) for shot in zip(first, second, strict=True)]
    return []


def describe(clips: Sequence[Clip], pairs: int) -> str:
    """Such as `2 clips, 6 pairs, by camera`."""
    rules = Counter(clip.rule for clip in clips)
    how = ", ".join(f"{count:,} {rule}" for rule, count in rules.items())
    return f"{counted(len(clips), 'clip')}, {counted(pairs, 'pair')}" + (
        f", {clips[0].rule}" if len(rules) == 1 else f" (clips: {how})"
    )


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
