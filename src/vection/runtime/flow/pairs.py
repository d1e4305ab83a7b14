"""Finding the pairs of frames in the inputs of `vection predict`, and running a model on them in turn."""

import math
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
    """Two frames between which flow is predicted.

    Attributes:
        name: the path of its result within the output folder, without an extension.
        clip: the clip that the frames come from.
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
    """All the pairs of frames in some clips, which are read only as they are needed.

    Attributes:
        clips: each clip, after the folder within the output in which its results go.
        format: the format of the results, unless the user chooses another.
        chosen: the frames of each clip that are paired.
        narrow: converts frames of over 8 bits to 8.
        listed_files: a table of pairs and all the files that it names, which no result may replace.
    """

    clips: list[tuple[Path, Clip]]
    format: Format = Format.FLO
    chosen: Selection = Selection()
    narrow: Narrow = to_8_bits
    listed_files: tuple[Path, ...] = ()

    @cached_property
    def count(self) -> int:
        """The number of pairs. For a video it is an estimate, since the header may not say."""
        start, _, stride = self.chosen.bounds
        total = 0
        for _, clip in self.clips:
            first_frames = range(clip.length())[slice(*self.chosen.bounds)][:-1]
            # A gap removes the pair that starts at the last chosen frame before it.
            before_gaps = {gap - (gap - start) % stride for gap in clip.gaps}
            total += len(first_frames) - sum(place in first_frames for place in before_gaps)
        return total

    @cached_property
    def rate(self) -> Fraction:
        """The pairs a second at which to show results: the first video's rate, divided by the stride."""
        rates = (video.Video(clip.path).rate for _, clip in self.clips if clip.is_video)
        return next(rates, video.DEFAULT_RATE) / self.chosen.stride

    def every(self, step: int) -> Iterator[Pair]:
        """Yield every `step`th pair with its frames. The image files in between are not read."""
        for pair, both in islice(self._unread(), 0, None, step):
            yield pair._replace(frames=on_one_scale(both, self.narrow))

    def through(
        self,
        model: Model,
        finish: Callable[[Pair, Step], T],
        most: int | None = None,
        both_ways: bool = False,
        known: dict[Fraction, Step] | None = None,
    ) -> Iterator[T]:
        """Run a model on each pair, and yield what `finish` makes of its flow, in order.

        The network and `finish` run on other threads, while this one decodes and the caller encodes.

        Args:
            most: if given, only this many pairs are run, evenly spread.
            both_ways: whether the network also computes the flow from the second frame to the first.
            known: steps that were run already, by their pair's `time`. Each is removed as it is used.
        """
        step = max(1, math.ceil(self.count / most)) if most else 1
        pairs = islice(self.every(step), most)
        first = next(pairs)
        shrink = Shrinker(model.working_size)
        height, width = model.working_size(*first.frames[0].shape[:2])
        # Several clips may have several sizes, and then the first says nothing about the memory needed.
        pairs_of_this_size = self.count if len(self.clips) == 1 else 1
        session, lanes = model.session.side_by_side(pairs_of_this_size, height * width)
        free_lanes = Semaphore(lanes)

        def work(job: tuple[Pair, list[np.ndarray]]) -> T:
            """Run the flow network on a pair of frames, and return what the callback `finish` makes of that.

            It waits until the network can take another call, unless the pair's flow is already known.
            """
            pair, shrunk = job
            result = known.pop(pair.time, None) if known else None
            if result is None:
                with free_lanes:
                    result = Step(session, pair.frames, shrunk, pair.place, both_ways)
            return finish(pair, result)

        jobs = ((pair, shrink(pair.frames)) for pair in chain([first], pairs))
        # The extra thread finishes a pair while the network already has the next.
        return overlapped(work, jobs, lanes + 1)

    def _unread(self) -> Iterator[tuple[Pair, tuple[Shot, Shot]]]:
        """Yield each pair of frames before its pixels are read, with the two handles that can read them."""
        uses_all_frames = self.chosen == Selection()
        time = Fraction(0)
        for folder, clip in self.clips:
            clip_start = time
            for first, second in paired(shots(clip, self.chosen)):
                frame_name = clip.frames[first.place].stem if clip.frames else f"{first.place:06}"
                name = str(folder / (clip.result_name or frame_name))
                if first.time is None or second.time is None:
                    duration = 1 / self.rate
                else:
                    duration = second.time - first.time
                yield Pair(name, clip, first.place, time, duration, []), (first, second)
                time += duration
            if clip.is_video and time == clip_start and uses_all_frames:
                raise VectionError(f"{clip.path} has only one frame, and flow needs two")
        if time == 0:
            if uses_all_frames:
                raise VectionError("there is no pair of frames")
            longest = max(clip.length() for _, clip in self.clips)
            raise VectionError(
                f"--frames and --stride leave no pair of frames, out of about {longest:,} frames"
            )


def find_pairs(inputs: list[Path], options: PredictOptions) -> Pairs:
    """Find the pairs in `vection predict`'s inputs: two images, or one video, stack, folder or table."""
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
    """Decide what kind of input was given, and find its pairs before `--frames` and `--stride` apply."""
    source = inputs[0]
    is_alone = len(inputs) == 1
    wants_footage = options.pairing is not None and source.is_dir()
    table = find_pair_table(source) if is_alone and not wants_footage else None
    if table:
        return _in_table(table, options)
    if is_alone and source.is_dir():
        reading = Reading(options.pairing or Pairing.AUTO, options.keep_gaps, "--pairing", "--keep-gaps")
        return _in_folder(source, reading)

    options.refuse(("pairing", "keep_gaps"), "needs a folder of frames")
    clips = [clip for path in inputs[:2] if path.is_file() for clip in clips_in_file(path)]
    if is_alone and (clips or source.suffix.lower() not in {*images.SUFFIXES, ".gif"}):
        # A file with an unknown extension may still be a video, which FFmpeg will decide.
        return Pairs([(Path(clip.channel), clip) for clip in clips or [Clip(source, "from video")]])
    if len(inputs) == 2 and not clips and not any(path.is_dir() for path in inputs):
        return Pairs([(Path(), Clip(source, "as given", inputs))])
    hint = f" {clips[0].path} holds several frames: name it alone, or its folder." if clips else ""
    raise VectionError(
        f"a flow model takes two images, one folder, one video or one table, not {some(inputs, 4)}.{hint}"
    )


def _in_folder(root: Path, reading: Reading) -> Pairs:
    """Find the pairs in a folder. KITTI's and Sintel's get the names and format that a submission needs."""
    part = submitted(root)
    kitti_pairs = _in_kitti(part) if reading.pairing is Pairing.AUTO else None
    if kitti_pairs:
        return kitti_pairs

    _warn_of_unread_tables(root)
    sintel_passes = [part / name for name in SINTEL_PASSES if (part / name).is_dir()]
    top = part if sintel_passes else root
    clips = [clip for folder in sintel_passes or [root] for clip in find_clips(folder, reading)]
    if not clips:
        raise VectionError(f"{root} has no video, and no two frames ({', '.join(sorted(images.SUFFIXES))})")
    # Results mirror the input's folders, and a video or a stack gets a folder with its own name.
    places = (clip.path.parent if clip.frames else clip.path / clip.channel for clip in clips)
    return Pairs([(place.relative_to(top), clip) for place, clip in zip(places, clips, strict=True)])


def _in_kitti(part: Path) -> Pairs | None:
    """Return the pairs in KITTI's training or test folder, or None if this is another folder."""
    # A submission to KITTI 2015 has its files in `flow`, and one to KITTI 2012 at the top.
    for folders, place in ((("image_2",), Path("flow")), (KITTI2012_FOLDERS, Path())):
        frames = kitti_frames(folders, part)
        if frames:
            pairs = [frames.kitti_pair(name) for name in frames.before("_10")]
            return Pairs([(place, Clip(pair[0], "in KITTI's pairs", pair)) for pair in pairs], Format.KITTI)
    return None
