"""Find the stereo pairs in the files, folders or videos that a user gives to `vection predict`."""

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
"""An image file, or a function that returns one frame of a video."""


class Moment(NamedTuple):
    """One stereo pair that is yet to be read.

    Attributes:
        name: of its result, without an extension.
        sources: the left and the right view, or one frame that holds both.
        clip: any value that is the same for moments which follow one another without a gap.
        cells: its dataset's `calibration` and `grey`, if it has them.
    """

    name: str
    sources: tuple[Source, ...]
    clip: object = None
    cells: Row = {}

    def views(self) -> list[np.ndarray]:
        """Read the left and the right view. A frame that holds both is split down the middle."""
        frames = [
            images.read_pixels(source) if isinstance(source, Path) else source() for source in self.sources
        ]
        if len(frames) == 2:
            return frames
        width = frames[0].shape[1]
        if width % 2:
            raise VectionError(f"{self.label} is {width} pixels wide, so it cannot hold two equal views")
        return np.hsplit(frames[0], 2)

    @property
    def label(self) -> str:
        """A name for this stereo pair in messages: its files, or its frame number in a video."""
        paths = [str(source) for source in self.sources if isinstance(source, Path)]
        return " and ".join(paths) or f"frame {int(self.name)}"


Sample = tuple[Moment, ...]
"""What one prediction takes: one moment for stereo, and two for scene flow."""


@dataclass(frozen=True)
class Recordings:
    """All samples of one command's input.

    Attributes:
        samples: in order. A video's are decoded as they are taken.
        count: of the samples; for a video, what its header suggests.
        files: those that are read or passed over, none of which a result may replace.
        rate: samples per second.
    """

    samples: Iterable[Sample]
    count: int
    files: set[Path] = field(default_factory=set)
    rate: Fraction = video.DEFAULT_RATE


def find_recordings(inputs: list[Path], length: int, options: PredictOptions) -> Recordings:
    """Recognise the kind of input, and list its samples of `length` moments each."""
    cameras = 1 if options.side_by_side else 2
    selection = options.selection
    are_folders = [path.is_dir() for path in inputs]
    are_images = [path.suffix.lower() in images.SUFFIXES for path in inputs]
    if len(inputs) == cameras and all(are_folders):
        frames = [files(folder, images.SUFFIXES) for folder in inputs]
        partners = rig.partners(*frames) if cameras == 2 else dict.fromkeys(frames[0])
        return _in_folders([(Path(), partners, {})], length, selection)
    if len(inputs) == 1 and cameras == 2 and (are_folders[0] or FORMATS["csv"].matches(inputs[0])):
        return _in_dataset(inputs[0], length, selection)
    if len(inputs) == cameras and not any(are_folders + are_images):
        return _in_videos([video.Video(path) for path in inputs], length, selection)
    if len(inputs) == cameras * length and not any(are_folders):
        options.refuse(("frames", "stride"), "needs videos or a folder of frames")
        groups = (tuple(inputs[start : start + cameras]) for start in range(0, len(inputs), cameras))
        return Recordings([tuple(Moment(sources[0].stem, sources) for sources in groups)], 1)
    wanted = "stereo takes LEFT RIGHT" if length == 1 else "scene flow takes LEFT1 RIGHT1 LEFT2 RIGHT2"
    raise VectionError(
        f"{wanted}, two videos or a folder, not {some(inputs, 4)}. With --side-by-side, it takes images, "
        "a video or a folder whose frames each hold both views."
    )


def _samples(moments: Iterable[Moment], length: int, selection: Selection) -> Iterator[Sample]:
    """Group the selected stereo pairs into samples: each alone, or each with the next one of its clip."""
    selected = islice(moments, *selection.bounds)
    if length == 1:
        return zip(selected)
    return ((first, second) for first, second in pairwise(selected) if first.clip == second.clip)


def _in_dataset(path: Path, length: int, selection: Selection) -> Recordings:
    """List the samples of a dataset in one of the formats that training reads."""
    name, root = recognise(FORMATS, "auto", submitted(path), None)
    if name == "rig":
        found = [(folder.relative_to(root), right, cells) for folder, right, cells in rig.recordings(root)]
        return _in_folders(found, length, selection)
    rows = list_samples(FORMATS, name, root, Context(DataParams(), root, labels=False))
    if length == 2 and all(map(data.is_still, rows)):
        raise VectionError(f"{root} holds stereo pairs without a second moment. Add --stereo.")
    if name == "csv":  # A table's ids are paths, which may lead out of the output folder.
        rows = [row | {"id": f"{index:06}_10"} for index, row in enumerate(rows)]
    times = range(1, length + 1)
    samples = [
        tuple(Moment(row["id"], (row[f"left{time}"], row[f"right{time}"]), None, row) for time in times)
        for row in rows[slice(*selection.bounds)]
    ]
    read = {row[column] for row in rows for column in data.FILES if column in row}
    return Recordings(samples, len(samples), read)


def _in_folders(found: list[tuple[Path, dict, Row]], length: int, selection: Selection) -> Recordings:
    """List the samples in folders of frames.

    Args:
        found: for each recording: the subfolder for its results; a mapping from each left frame to its
            right one, or to None if it holds both views; and the cells of its calibration.
        length: how many moments a sample has.
        selection: which frames of each sequence to take.
    """
    samples: list[Sample] = []
    read: set[Path] = set()
    for subfolder, partners, cells in found:
        sequences = find_sequences(list(partners)) if partners else []
        if length == 1:  # Single pairs need not form a sequence, so gaps do not matter.
            sequences = [FrameSequence([frame for sequence in sequences for frame in sequence.frames], "")]
        rig.warn_of_gaps(sequences)
        for sequence in sequences:
            samples += _samples(_moments_of(sequence, subfolder, partners, cells), length, selection)
        read.update(filter(None, (*partners, *partners.values(), cells.get("calibration"))))
    return Recordings(samples, len(samples), read, video.DEFAULT_RATE / selection.stride)


def _moments_of(sequence: FrameSequence, subfolder: Path, partners: dict, cells: Row) -> Iterator[Moment]:
    """Yield an unread stereo pair for each left frame of a sequence, and start a new clip at each gap."""
    for run in sequence.runs():
        for frame in run:
            sources = (frame, partners[frame]) if partners[frame] else (frame,)
            yield Moment((subfolder / frame.stem).as_posix(), sources, run[0], cells)


def _in_videos(videos: list[video.Video], length: int, selection: Selection) -> Recordings:
    """List the samples of a left and a right video, or of one whose frames hold both views."""
    selected_frames = len(range(videos[0].length)[slice(*selection.bounds)])
    samples = _samples(_video_moments(videos), length, selection)
    return Recordings(samples, max(0, selected_frames - length + 1), rate=videos[0].rate / selection.stride)


def _video_moments(videos: list[video.Video]) -> Iterator[Moment]:
    """Yield the stereo pairs of one side-by-side video, or of a left and a right video matched by time."""
    timed = [
        ((time, (index, frame)) for index, (time, frame) in enumerate(one.unconverted())) for one in videos
    ]
    if len(videos) == 1:
        yield from (Moment(f"{index:06}", (frame,)) for _, (index, frame) in timed[0])
        return
    unpaired = 0
    frame_interval = 1 / max(one.rate for one in videos)
    for left, right in simultaneous(timed[0], timed[1], frame_interval):
        if left and right:
            yield Moment(f"{left[0]:06}", (left[1], right[1]))
        else:
            unpaired += 1
    if unpaired:
        warn(f"{unpaired:,} frames have no frame at the same time in the other video, and were left out")
