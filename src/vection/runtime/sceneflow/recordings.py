"""The stereo pairs in what a user gives to `vection predict`."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import islice, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vection.core.console import VectionError, some, warn
from vection.core.tasks import Row
from vection.data.dataset_format import Context, list_samples, recognise
from vection.data.flow.datasets.benchmarks import submitted
from vection.data.sceneflow import samples as data
from vection.data.sceneflow.datasets import FORMATS, rig
from vection.formats import images, video
from vection.formats.files import files
from vection.formats.frame_names import FrameSequence, find_sequences
from vection.formats.timestamps import simultaneous
from vection.params.data import DataParams
from vection.runtime.options import PredictOptions, Selection

Source = Path | Callable[[], np.ndarray]


class Moment(NamedTuple):
    """
    Attributes:
        name: of its result, without an extension.
        sources: the left and the right view, or one frame that holds both: files, or a video's frames.
        clip: the same for moments that follow one another without a gap.
        cells: its dataset's `calibration` and `grey`, if it has them.
    """

    name: str
    sources: tuple[Source, ...]
    clip: object = None
    cells: Row = {}

    def views(self) -> list[np.ndarray]:
        frames = [images.read_pixels(x) if isinstance(x, Path) else x() for x in self.sources]
        if len(frames) == 2:
            return frames
        if frames[0].shape[1] % 2:
            raise VectionError(
                f"{self.label} is {frames[0].shape[1]} pixels wide, and so not two equal views"
            )
        return np.hsplit(frames[0], 2)

    @property
    def label(self) -> str:
        paths = [str(source) for source in self.sources if isinstance(source, Path)]
        return " and ".join(paths) or f"frame {int(self.name)}"


@dataclass(frozen=True)
class Recordings:
    """
    Attributes:
        samples: each has one moment for stereo, and two for scene flow.
        count: of the samples; for a video, what its header suggests.
        files: those that are read, or passed over.
        rate: frames a second.
    """

    samples: Iterable[tuple[Moment, ...]]
    count: int
    files: set[Path] = field(default_factory=set)
    rate: Fraction = video.DEFAULT_RATE


def find_recordings(inputs: list[Path], length: int, options: PredictOptions) -> Recordings:
    """`length` is how many moments a sample has."""
    cameras, chosen = 1 if options.side_by_side else 2, options.selection
    folders, stills = [p.is_dir() for p in inputs], [p.suffix.lower() in images.SUFFIXES for p in inputs]
    if len(inputs) == cameras and all(folders):
        frames = [files(folder, images.SUFFIXES) for folder in inputs]
        right = rig.partners(*frames) if cameras == 2 else dict.fromkeys(frames[0])
        return _in_folders([(Path(), right, {})], length, chosen)
    if len(inputs) == 1 and cameras == 2 and (folders[0] or FORMATS["csv"].matches(inputs[0])):
        return _in_dataset(inputs[0], length, chosen)
    if len(inputs) == cameras and not any(folders + stills):
        return _in_videos([video.Video(path) for path in inputs], length, chosen)
    if len(inputs) == cameras * length and not any(folders):
        options.refuse(("frames", "stride"), "needs videos or a folder of frames")
        views = (tuple(inputs[start : start + cameras]) for start in range(0, len(inputs), cameras))
        return Recordings([tuple(Moment(own[0].stem, own) for own in views)], 1)
    wanted = "stereo takes LEFT RIGHT" if length == 1 else "scene flow takes LEFT1 RIGHT1 LEFT2 RIGHT2"
    raise VectionError(
        f"{wanted}, two videos or a folder; or with --side-by-side, frames, a video or a folder of frames "
        f"that hold both views. Not {some(inputs, 4)}"
    )


def _samples(moments: Iterable[Moment], length: int, chosen: Selection) -> Iterator[tuple[Moment, ...]]:
    moments = islice(moments, *chosen.bounds)
    return zip(moments) if length == 1 else (two for two in pairwise(moments) if two[0].clip == two[1].clip)


def _in_dataset(path: Path, length: int, chosen: Selection) -> Recordings:
    name, root = recognise(FORMATS, "auto", submitted(path), None)
    if name == "rig":
        found = [(folder.relative_to(root), right, cells) for folder, right, cells in rig.recordings(root)]
        return _in_folders(found, length, chosen)
    rows = list_samples(FORMATS, name, root, Context(DataParams(), root, labels=False))
    if length == 2 and all(map(data.is_still, rows)):
        raise VectionError(f"{root} holds stereo pairs without a second moment. Add --stereo.")
    if name == "csv":  # Its ids are paths, which may lead out of the output folder.
        rows = [row | {"id": f"{index:06}_10"} for index, row in enumerate(rows)]
    samples = [
        tuple(Moment(row["id"], (row[f"left{n}"], row[f"right{n}"]), None, row) for n in "12"[:length])
        for row in rows[slice(*chosen.bounds)]
    ]
    return Recordings(samples, len(samples), {row[n] for row in rows for n in data.FILES if n in row})


def _in_folders(found: list[tuple[Path, dict, Row]], length: int, chosen: Selection) -> Recordings:
    """Each has the folder for its results; each frame's right one, or None; and its calibration's cells."""
    samples: list[tuple[Moment, ...]] = []
    read: set[Path] = set()
    for place, right, cells in found:
        sequences = find_sequences(list(right)) if right else []
        if length == 1:  # Stills need not be any sequence.
            sequences = [FrameSequence([frame for one in sequences for frame in one.frames], "")]
        rig.warn_of_gaps(sequences)
        for sequence in sequences:
            moments = (
                Moment(
                    (place / frame.stem).as_posix(), tuple(filter(None, (frame, right[frame]))), run[0], cells
                )
                for run in sequence.runs()
                for frame in run
            )
            samples += _samples(moments, length, chosen)
        read |= set(filter(None, (*right, *right.values(), cells.get("calibration"))))
    return Recordings(samples, len(samples), read, video.DEFAULT_RATE / chosen.stride)


def _in_videos(videos: list[video.Video], length: int, chosen: Selection) -> Recordings:
    def moments() -> Iterator[Moment]:
        timed = [((time, (n, frame)) for n, (time, frame) in enumerate(v.unconverted())) for v in videos]
        if len(videos) == 1:
            yield from (Moment(f"{index:06}", (frame,)) for _, (index, frame) in timed[0])
            return
        lone = 0
        for left, right in simultaneous(timed[0], timed[1], 1 / max(one.rate for one in videos)):
            lone += not (left and right)
            if left and right:
                yield Moment(f"{left[0]:06}", (left[1], right[1]))
        if lone:
            warn(f"{lone:,} frames have none at the same time in the other video, and were left out")

    count = len(range(videos[0].length)[slice(*chosen.bounds)]) - length + 1
    return Recordings(_samples(moments(), length, chosen), max(0, count), rate=videos[0].rate / chosen.stride)
