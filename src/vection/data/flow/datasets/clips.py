"""Finding the clips in a folder of videos, stacks and frames, and telling the user how they were read."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import islice
from pathlib import Path

import numpy as np

from vection.core.console import counted, say, some, warn
from vection.formats import images, video
from vection.formats.arrays import read_head
from vection.formats.files import entries, files, subfolders, walk
from vection.formats.frame_names import FrameSequence, Pairing, find_sequences, other_pairing
from vection.formats.marks import is_result

SUFFIXES = images.SUFFIXES | video.SUFFIXES
_STACK_SUFFIXES = {".tif", ".tiff", ".png", ".webp", ".gif"}
_PAIRED_FOLDERS = [("before", "after"), ("prev", "next"), ("frame1", "frame2")]
"""Names of sibling folders that hold the first and the second frames of pairs."""
_PAIRING_MEANINGS = {
    Pairing.CAMERA: "cameras, each to be paired in time",
    Pairing.PAIRS: "the two frames of a pair",
}


@dataclass(frozen=True)
class Clip:
    """One run of frames: a video, some `pages` of one image file, or a sequence of `frames` in files.

    Attributes:
        path: its file, or its first frame.
        rule: how it was recognised, such as `by camera`.
        gaps: the indices of the frames that must not be paired with the next.
        recording: if several cameras filmed the same thing, the `path` of the first.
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
        """Whether the clip is a video file, as opposed to a stack or separate frames."""
        return not (self.frames or self.pages)

    def length(self) -> int:
        """Return the clip's number of frames. For a video, that is its header's estimate, or 0."""
        return video.Video(self.path).length if self.is_video else len(self.frames or self.pages)

    def read(self, step: int = 1) -> Iterator[tuple[Fraction | None, np.ndarray]]:
        """Yield (time, pixels) for every `step`th frame. Only a video's frames have a time, in seconds.

        The pixels keep their own depth, as in `images.read_pixels`.
        """
        if self.is_video:
            kept = islice(video.Video(self.path).unconverted(), 0, None, step)
            return ((time, convert()) for time, convert in kept)
        if self.pages:
            return ((None, pixels) for pixels in images.read_pages(self.path, self.pages[::step]))
        return ((None, images.read_pixels(path)) for path in self.frames[::step])

    def origin(self, index: int) -> tuple[Path, int]:
        """Return the user's file that holds the frame with this index, and the frame's place in it."""
        if self.frames:
            return self.frames[index], 0
        return self.path, self.pages[index] if self.pages else index

    def frame_name(self, index: int) -> str:
        """Name a frame for a message: by its file, or as `frame 3 of clip.mp4`."""
        return str(self.frames[index]) if self.frames else f"frame {self.origin(index)[1]} of {self.path}"


@dataclass(frozen=True)
class Reading:
    """The user's choices on how to read a folder of frames.

    Attributes:
        pairing: how to sort the frames into clips.
        keep_gaps: whether to pair frames across missing ones.
        pairing_option: how the user sets `pairing`, for messages, such as `--pairing`.
        gaps_option: the same for `keep_gaps`. If it is empty, gaps get no warning.
    """

    pairing: Pairing
    keep_gaps: bool
    pairing_option: str
    gaps_option: str


def clips_in_file(path: Path) -> list[Clip]:
    """List the clips in one file: one for a video, one or more for a stack, and none for a picture."""
    suffix = path.suffix.lower()
    stacks = images.stacks(path) if suffix in _STACK_SUFFIXES else []
    is_video = suffix in video.SUFFIXES
    if suffix == ".gif":
        # The older kind of GIF has no timing, and FFmpeg decodes only its first frame.
        is_video = bool(stacks) and read_head(path, 6) != b"GIF87a"
    if is_video:
        return [Clip(path, "from video")]
    return [
        Clip(path, "by page", pages=pages, channel=str(channel) if len(stacks) > 1 else "")
        for channel, pages in enumerate(stacks)
    ]


def find_clips(root: Path, reading: Reading, ignored: Path | None = None) -> list[Clip]:
    """Find every clip at or below `root`, and tell the user what is left out and what is ambiguous.

    Args:
        ignored: an image there that is not a frame, such as a mask.
    """
    if root.is_file():
        return clips_in_file(root)
    folders = list(walk(root))
    clips, pictures = _clips_and_pictures(folders, ignored)
    _warn_of_misnamed_videos(folders)

    strays = []
    for sequence in _sequences(pictures, reading):
        first = sequence.frames[0]
        if len(sequence.frames) == 1:
            strays.append(first)
            continue
        gaps = frozenset(() if reading.keep_gaps else sequence.gaps)
        clips.append(Clip(first, sequence.rule, sequence.frames, gaps=gaps, recording=sequence.recording))
    if clips and strays:
        warn(
            f"no other frame is named like {some(strays)}. To take a folder's images as one clip "
            f"anyway, use {reading.pairing_option} sequence."
        )
    if reading.gaps_option:
        warn_of_gaps(clips, reading.gaps_option)
    folder_order = {folder: index for index, folder in enumerate(folders)}
    return sorted(clips, key=lambda clip: folder_order[clip.path.parent])


def _clips_and_pictures(
    folders: list[Path], ignored: Path | None
) -> tuple[list[Clip], dict[Path, list[Path]]]:
    """Separate the videos and image stacks in some folders from single images, skipping old predictions.

    Returns:
        The clips of the videos and stacks, and each folder's single pictures.
    """
    clips: list[Clip] = []
    pictures: dict[Path, list[Path]] = {}
    results = []
    for folder in folders:
        for path in files(folder, SUFFIXES):
            if path == ignored or path.is_dir():
                continue
            if is_result(path):
                results.append(path)
                continue
            in_file = clips_in_file(path)
            clips += in_file
            if not in_file:
                pictures.setdefault(folder, []).append(path)
    if results:
        say(f"Left out earlier results: {some(results)}")
    return clips, pictures


def _warn_of_misnamed_videos(folders: list[Path]) -> None:
    """Warn of videos that are left out for their unknown extension. One file of each extension is tested."""
    examples = {path.suffix.lower(): path for folder in folders for path in entries(folder) if path.is_file()}
    misnamed = [path for suffix, path in examples.items() if suffix not in SUFFIXES and video.is_video(path)]
    if misnamed:
        warn(f"left out videos named like {some(misnamed)}. To read them, end their names in .mp4.")


def warn_of_gaps(clips: Sequence[Clip], option: str) -> None:
    """Warn of any frames that are missing from these clips, and name the `option` that pairs across them."""
    gaps = [clip.frames[gap] for clip in clips for gap in sorted(clip.gaps)]
    if gaps:
        warn(
            f"frames are missing after {some(gaps)}, so no pair spans the gap. "
            f"To pair across gaps, use {option}."
        )


def _sequences(pictures: dict[Path, list[Path]], reading: Reading) -> list[FrameSequence]:
    """Sort each folder's pictures into sequences, and name any other pairing that would also fit them."""
    sequences: list[FrameSequence] = []
    example_of_pairing: dict[Pairing, Path] = {}
    for parent in dict.fromkeys(folder.parent for folder in pictures):
        pairs = _pairs_across_folders(parent, pictures, reading.pairing)
        if pairs:
            paired_folders = {frame.parent for frame in pairs[0]}
            pictures = {folder: frames for folder, frames in pictures.items() if folder not in paired_folders}
            sequences += [FrameSequence(pair, "in pairs") for pair in pairs]
            example_of_pairing.setdefault(Pairing.CAMERA, pairs[0][0])
    for frames in pictures.values():
        found = find_sequences(frames, reading.pairing)
        sequences += found
        other = other_pairing(found)
        if other:
            example_of_pairing.setdefault(other, frames[0])
    if reading.pairing is Pairing.AUTO:
        for other, example in example_of_pairing.items():
            meaning = _PAIRING_MEANINGS[other]
            say(f"If names like {example} tell apart {meaning}, use {reading.pairing_option} {other}")
    return sequences


def _pairs_across_folders(
    parent: Path, pictures: dict[Path, list[Path]], pairing: Pairing
) -> list[list[Path]]:
    """Pair the frames with equal names in two subfolders, such as `before/cat.png` and `after/cat.png`."""
    if pairing not in (Pairing.AUTO, Pairing.PAIRS):
        return []
    folders = {folder.name.lower(): pictures[folder] for folder in subfolders(parent) if folder in pictures}
    # If the user asks for pairs, any two folders will do, whatever their names.
    forced = [tuple(folders)] if pairing is Pairing.PAIRS and len(folders) == 2 else []
    for earlier, later in [*_PAIRED_FOLDERS, *forced]:
        firsts = folders.get(earlier, [])
        seconds = folders.get(later, [])
        if firsts and [frame.stem for frame in firsts] == [frame.stem for frame in seconds]:
            return [list(pair) for pair in zip(firsts, seconds, strict=True)]
    return []


def describe(clips: Sequence[Clip], pairs: int) -> str:
    """Summarise how footage was read, such as `2 clips, 6 pairs, by camera`."""
    counts = f"{counted(len(clips), 'clip')}, {counted(pairs, 'pair')}"
    rules = Counter(clip.rule for clip in clips)
    if len(rules) == 1:
        return f"{counts}, {clips[0].rule}"
    by_rule = ", ".join(f"{count:,} {rule}" for rule, count in rules.items())
    return f"{counts} (clips: {by_rule})"
