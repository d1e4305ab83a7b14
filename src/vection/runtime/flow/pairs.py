"""The pairs of frames in what a user gives to `vection predict`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from threading import Semaphore
from typing import NamedTuple, TypeVar

import numpy as np

from vection.core.console import VectionError, some, warn
from vection.core.overlapping import overlapped
from vection.data.dataset_format import SEARCH_DEPTH
from vection.data.flow.datasets.benchmarks import KITTI2012_FOLDERS, SINTEL_PASSES, kitti_frames, submitted
from vection.data.flow.datasets.clips import Clip, Reading, clips_in_file, find_clips
from vection.data.flow.datasets.pair_table import find_pair_table, prediction_names, read_pair_table
from vection.data.listings import has_column, tables
from vection.formats import images, video
from vection.formats.bit_depth import to_8_bits
from vection.formats.files import walk
from vection.formats.frame_names import Pairing
from vection.runtime.flow.frames import Narrow, Shot, on_one_scale, paired, shots
from vection.runtime.flow.streaming import Shrinker, Step
from vection.runtime.model import Model
from vection.runtime.options import Format, PredictOptions, Selection

T = TypeVar("T")


class Pair(NamedTuple):
    """
    Attributes:
        name: of its result, without an extension.
        place: the index of its first frame in `clip`.
        time: when a video of all clips' results shows it, in seconds.
        duration: the seconds from its first frame to its second.
        frames: both, as [height, width, 3] uint8 on one scale.
    """

    name: str
    clip: Clip
    place: int
    time: Fraction
    duration: Fraction
    frames: list[np.ndarray]


@dataclass(frozen=True)
class Pairs:
    """
    Attributes:
        clips: each with the folder, below the output, in which its results go.
        format: what a folder of results holds unless the user says otherwise.
        chosen: the frames of each clip that are paired.
        narrow: what brings frames of over 8 bits to 8.
        listed_files: a table of pairs and all the files that it names, which no result may replace.
    """

    clips: list[tuple[Path, Clip]]
    format: Format = Format.FLO
    chosen: Selection = Selection()
    narrow: Narrow = to_8_bits
    listed_files: tuple[Path, ...] = ()

    @cached_property
    def count(self) -> int:
        """An estimate for videos, whose headers may not say."""
        firsts = [
            (range(clip.length())[slice(*self.chosen.bounds)][:-1], clip.gaps) for _, clip in self.clips
        ]
        stride, start = self.chosen.stride, self.chosen.start
        return sum(
            len(places) - sum(place in places for place in {gap - (gap - start) % stride for gap in gaps})
            for places, gaps in firsts
        )

    @cached_property
    def rate(self) -> Fraction:
        rates = (video.Video(clip.path).rate for _, clip in self.clips if clip.is_video)
        return next(rates, video.DEFAULT_RATE) / self.chosen.stride

    def every(self, step: int) -> Iterator[Pair]:
        """Each `step`th pair. Image files in between are not read."""
        for pair, both in islice(self._unread(), 0, None, step):
            yield pair._replace(frames=on_one_scale(both, self.narrow))

    def through(
        self,
        model: Model,
        finish: Callable[[Pair, Step], T],
        most: int | None = None,
        both_ways: bool = False,
    ) -> Iterator[T]:
        """What `finish` makes of each pair's flow, in order; or of `most` pairs, spread evenly.

        The network and `finish` run on other threads, while this one decodes and the caller encodes.
        """
        pairs = islice(self.every(max(1, -(-self.count // most)) if most else 1), most)
        first, shrink = next(pairs), Shrinker(model.working_size)
        height, width = model.working_size(*first.frames[0].shape[:2])
        # Several clips may have several sizes, and then the first says nothing about the memory needed.
        alike = self.count if len(self.clips) == 1 else 1
        session, lanes = model.session.side_by_side(alike, height * width)
        turn = Semaphore(lanes)

        def work(job: tuple[Pair, list[np.ndarray]]) -> T:
            pair, shrunk = job
            with turn:
                step = Step(session, pair.frames, shrunk, pair.place, both_ways)
            return finish(pair, step)

        jobs = ((pair, shrink(pair.frames)) for pair in chain([first], pairs))
        return overlapped(work, jobs, lanes + 1)  # One more finishes a pair while the network has the next.

    def _unread(self) -> Iterator[tuple[Pair, tuple[Shot, Shot]]]:
        """Pairs without their `frames`."""
        end = Fraction(0)
        for folder, clip in self.clips:
            start = end
            for first, second in paired(shots(clip, self.chosen)):
                name = clip.frames[first.place].stem if clip.frames else f"{first.place:06}"
                name = clip.result_name or name
                span = (
                    1 / self.rate if first.time is None or second.time is None else second.time - first.time
                )
                yield Pair(str(folder / name), clip, first.place, end, span, []), (first, second)
                end += span
            if clip.is_video and end == start and self.chosen == Selection():
                raise VectionError(f"{clip.path} has only one frame, and flow needs two")
        if not end:
            longest = max(clip.length() for _, clip in self.clips)
            raise VectionError(
                "there is no pair of frames"
                if self.chosen == Selection()
                else f"--frames and --stride leave no pair of frames, out of about {longest:,} frames"
            )


def find_pairs(inputs: list[Path], options: PredictOptions) -> Pairs:
    if len(inputs) > 1:
        options.refuse(("frames", "stride"), "needs a video or a folder of frames")
    chosen = options.selection
    return replace(_all_pairs(inputs, options), chosen=chosen)


def _in_table(table: Path, options: PredictOptions) -> Pairs:
    """Return the pairs that a table lists. A pair that is listed twice is predicted once."""
    options.refuse(("frames", "stride", "pairing", "keep_gaps"), f"does not apply to the pairs in {table}")
    rows = read_pair_table(table)
    row_with_name = dict(zip(prediction_names(table, rows), rows, strict=True))
    clips = [
        (Path(), Clip(row["frame1"], f"from {table}", [row["frame1"], row["frame2"]], result_name=name))
        for name, row in row_with_name.items()
    ]
    named = [cell for row in rows for cell in row.values() if isinstance(cell, Path)]
    return Pairs(clips, listed_files=(table, *named))


def _warn_of_unread_tables(root: Path) -> None:
    """Warn if a folder that is read as footage has a table of pairs, where `evaluate` would find it."""
    nearby = (table for folder in walk(root, SEARCH_DEPTH) for table in tables(folder))
    unread = [table for table in nearby if has_column(table, "frame1")]
    if unread:
        warn(
            f"{root} is read as footage, so any truth in PNG files is taken for frames. "
            f"To predict the pairs in {some(unread)}, name that table alone."
        )


def _all_pairs(inputs: list[Path], options: PredictOptions) -> Pairs:
    wants_footage = options.pairing is not None and inputs[0].is_dir()
    table = find_pair_table(inputs[0]) if len(inputs) == 1 and not wants_footage else None
    if table:
        return _in_table(table, options)
    if len(inputs) == 1 and inputs[0].is_dir():
        reading = Reading(options.pairing or Pairing.AUTO, options.keep_gaps, "--pairing", "--keep-gaps")
        return _in_folder(inputs[0], reading)
    options.refuse(("pairing", "keep_gaps"), "needs a folder of frames")
    held = [clip for path in inputs[:2] if path.is_file() for clip in clips_in_file(path)]
    if len(inputs) == 1 and (held or inputs[0].suffix.lower() not in {*images.SUFFIXES, ".gif"}):
        return Pairs([(Path(clip.channel), clip) for clip in held or [Clip(inputs[0], "from video")]])
    if len(inputs) == 2 and not held and not any(path.is_dir() for path in inputs):
        return Pairs([(Path(), Clip(inputs[0], "as given", inputs))])
    hint = f" {held[0].path} holds several frames: name it alone, or its folder." if held else ""
    raise VectionError(
        f"a flow model takes two images, one folder, one video or one table, not {some(inputs, 4)}.{hint}"
    )


def _in_folder(root: Path, reading: Reading) -> Pairs:
    """A benchmark's folder gives the names and the format of its submission."""
    part = submitted(root)
    for folders, place in ((("image_2",), Path("flow")), (KITTI2012_FOLDERS, Path())):
        if reading.pairing is Pairing.AUTO and (frames := kitti_frames(folders, part)):
            shots = [frames.kitti_pair(name) for name in frames.before("_10")]
            return Pairs([(place, Clip(shot[0], "in KITTI's pairs", shot)) for shot in shots], Format.KITTI)

    _warn_of_unread_tables(root)
    passes = [part / name for name in SINTEL_PASSES if (part / name).is_dir()]
    top = part if passes else root
    clips = [clip for folder in passes or [root] for clip in find_clips(folder, reading)]
    if not clips:
        raise VectionError(f"{root} has no video, and no two frames ({', '.join(sorted(images.SUFFIXES))})")
    places = (clip.path.parent if clip.frames else clip.path / clip.channel for clip in clips)
    return Pairs([(place.relative_to(top), clip) for place, clip in zip(places, clips, strict=True)])
