"""Unlabelled footage: a video or a stack, or folders of them and of frames."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np

from vection.core.console import VectionError, say, track, warn
from vection.core.tasks import Row
from vection.data.dataset_format import Context, DatasetFormat
from vection.data.flow.cuts import find_cuts, similarity
from vection.data.flow.datasets.clips import (
    SUFFIXES,
    Clip,
    Reading,
    clips_in_file,
    counted,
    describe,
    find_clips,
)
from vection.formats import images
from vection.formats.bit_depth import to_8_bits
from vection.formats.files import files, walk
from vection.formats.frame_names import Pairing
from vection.params.data import Footage

_LABEL_SUFFIXES = {".flo", ".flo5", ".pfm"}
"""Files of these kinds hold labels, whatever their names."""
_ARRAY_SUFFIXES = {".npy", ".npz", ".exr", ".h5", ".hdf5", ".mat", ".png"}
"""Files of these kinds may hold anything, so they count as labels only with one of the `_LABEL_WORDS`."""
_LABEL_WORDS = re.compile(r"flow|motion|truth|label|(?<![a-z])gt(?![a-z])", re.IGNORECASE)
_MASK_SIDE = 1000
_CHANGED = 10  # Grey levels: more than sensor noise and compression leave after shrinking.


def mask_column(context: Context) -> Row:
    """The `mask` cell of a row, if a mask is set."""
    mask, path = context.data.footage.mask, context.data.path
    if not mask:
        return {}
    if isinstance(mask, str):
        return {"mask": (path.parent if path.is_file() else path) / mask}
    image = np.full((_MASK_SIDE, _MASK_SIDE), 255, np.uint8)
    for top, left, bottom, right in (np.array(mask) * _MASK_SIDE).round().astype(int):
        if top >= bottom or left >= right:
            raise VectionError(
                "params.yaml: each box in data.footage.mask must be [top, left, bottom, right]"
            )
        image[top:bottom, left:right] = 0
    images.write_image(context.scratch / "mask.png", image)
    return {"mask": context.scratch / "mask.png"}


def _frames(clip: Clip, options: Footage, folder: Path) -> Iterator[tuple[Path, np.ndarray]]:
    """Each kept frame's file and pixels. Only decoded and shrunken frames are written anew."""
    kept = track(clip.read(options.step), f"Reading {clip.path.name}", clip.length() // options.step or None)
    for number, (_, pixels) in enumerate(kept):
        index, small = number * options.step, images.shrink(pixels, options.max_side)
        as_it_is = clip.frames and small is pixels
        yield clip.frames[index] if as_it_is else images.write_pixels(folder / f"{index:06}", small), small


def _change(first: np.ndarray, second: np.ndarray, mask: np.ndarray | None) -> float:
    """The percentage of unmasked pixels that changed."""
    difference = cv2.absdiff(images.shrink(first, 320), images.shrink(second, 320)).max(-1)
    if mask is not None:
        difference = difference[cv2.resize(mask, difference.shape[::-1]) > 127]
    return 100 * np.count_nonzero(difference > _CHANGED) / max(1, difference.size)


def _pairs(
    clip: Clip, options: Footage, mask: np.ndarray | None, folder: Path
) -> list[tuple[Row, str | None]]:
    """Each pair's files and time; and `gap`, `cut` or `still` if it is to be dropped."""
    rows, faults, similarities = [], [], []
    for time, ((file1, pixels1), (file2, pixels2)) in enumerate(pairwise(_frames(clip, options, folder))):
        span = range(time * options.step, (time + 1) * options.step + 1)
        images.check_same_size({clip.frame_name(span[0]): pixels1, clip.frame_name(span[-1]): pixels2})
        first, second = to_8_bits([pixels1, pixels2])
        rows.append({"time": time, "frame1": file1, "frame2": file2, "origins": [*map(clip.origin, span)]})
        still = _change(first, second, mask) < options.min_change
        faults.append("gap" if not clip.gaps.isdisjoint(span[:-1]) else "still" if still else None)
        if not options.keep_cuts and len(clip.frames) != 2:
            similarities.append(similarity(first, second))
    for index in find_cuts(similarities):
        faults[index] = faults[index] or "cut"
    return list(zip(rows, faults, strict=True))


def _warn_of_labels(root: Path) -> None:
    """Warn if a folder that is read as footage holds files that look like flow labels."""
    for folder in walk(root):
        named = [
            path
            for path in files(folder, _ARRAY_SUFFIXES)
            if _LABEL_WORDS.search(str(path.relative_to(root))) and path.is_file()
        ]
        labels = files(folder, _LABEL_SUFFIXES) + [path for path in named if path.suffix.lower() != ".png"]
        # Frames may show a flow of water or traffic, so a PNG counts only if it is 16-bit colour too.
        labels = labels or [path for path in named[:1] if _is_16_bit_colour(path)]
        if labels:
            warn(
                f"{root} holds what look like flow files, such as {labels[0]}, but is read as unlabelled "
                "footage. To use them, list them in a table with the columns frame1, frame2 and flow."
            )
            return


def _is_16_bit_colour(path: Path) -> bool:
    """Tell whether an image has three channels of 16 bits, as flow in a PNG file does."""
    pixels = images.read_pixels(path)
    return pixels.dtype == np.uint16 and pixels.shape[2] == 3


def read_footage(root: Path, context: Context, places: Sequence[Path] = ()) -> list[Row]:
    """The pairs of every clip at or below `root`, or only of those in some `places` there."""
    options, column = context.data.footage, mask_column(context)
    mask = images.read_image(column["mask"])[..., 0] if column else None
    _warn_of_labels(root)
    reading = Reading(
        Pairing(options.pairing), options.keep_gaps, "data.footage.pairing:", "data.footage.keepGaps: true"
    )
    clips = [clip for place in places or [root] for clip in find_clips(place, reading, column.get("mask"))]

    def name(path: Path) -> str:
        return root.name if path == root else Path(os.path.relpath(path, root)).as_posix()

    rows, dropped = [], Counter[str]()
    for number, clip in enumerate(clips):
        start = name(clip.path) + (clip.channel and f"/{clip.channel}")
        scene = name(clip.recording or clip.path)  # Two cameras' views of a moment stay on one side.
        for row, fault in _pairs(clip, options, mask, context.scratch / f"clip{number}"):
            if fault:
                dropped[fault] += 1
            else:
                rows.append({"id": f"{start}+{row['time'] * options.step}", "scene": scene} | row | column)
    if dropped["still"] and not rows:
        raise VectionError(f"{root} shows no motion. To keep still pairs, set data.footage.minChange to 0.")
    if not rows:
        raise VectionError(f"{root} has no clip with the {options.step + 1} frames that a pair needs")
    say(f"{root}: {describe(clips, len(rows))}")
    if dropped["still"]:
        say(f"Dropped {counted(dropped['still'], 'still pair')} (data.footage.minChange)")
    if dropped["cut"]:
        say(f"Dropped {counted(dropped['cut'], 'pair')} across a cut between shots (data.footage.keepCuts)")
    return rows


def _matches(root: Path) -> bool:
    return bool(clips_in_file(root)) if root.is_file() else any(files(f, SUFFIXES) for f in walk(root))


FOOTAGE = DatasetFormat(
    "a video or a stack, or folders of them or of numbered frames", _matches, read_footage, fallback=True
)
