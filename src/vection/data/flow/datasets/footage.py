"""The `footage` format: unlabelled pairs from a video, a stack, or folders of them and of frames."""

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
_MASK_SIDE_PX = 1000
"""The side of the image in which a mask's boxes are drawn. It is resized to each frame when it is used."""
_THUMBNAIL_SIDE_PX = 320
"""Frames are shrunk to this before they are compared, which averages most noise away."""
_MIN_CHANGE_LEVELS = 10
"""A pixel has changed if it differs by more grey levels than this. Noise and compression leave fewer."""


def mask_column(context: Context) -> Row:
    """Return `{"mask": path}` for the mask of ignored pixels that `data.footage.mask` sets, or `{}`."""
    mask = context.data.footage.mask
    if not mask:
        return {}
    if isinstance(mask, str):
        path = context.data.path
        return {"mask": (path.parent if path.is_file() else path) / mask}
    image = np.full((_MASK_SIDE_PX, _MASK_SIDE_PX), 255, np.uint8)
    for top, left, bottom, right in (np.array(mask) * _MASK_SIDE_PX).round().astype(int):
        if top >= bottom or left >= right:
            raise VectionError(
                "params.yaml: each box in data.footage.mask must be [top, left, bottom, right]"
            )
        image[top:bottom, left:right] = 0
    images.write_image(context.scratch / "mask.png", image)
    return {"mask": context.scratch / "mask.png"}


def _frames(clip: Clip, options: Footage, folder: Path) -> Iterator[tuple[Path, np.ndarray]]:
    """Yield the file and the pixels of every `options.step`th frame of a clip.

    A frame that had to be decoded or shrunk is written to `folder`. Any other stays in the user's own file.
    """
    kept = track(clip.read(options.step), f"Reading {clip.path.name}", clip.length() // options.step or None)
    for number, (_, pixels) in enumerate(kept):
        index = number * options.step
        shrunk = images.shrink(pixels, options.max_side)
        if clip.frames and shrunk is pixels:
            yield clip.frames[index], pixels
        else:
            yield images.write_pixels(folder / f"{index:06}", shrunk), shrunk


def _percent_changed(first: np.ndarray, second: np.ndarray, mask: np.ndarray | None) -> float:
    """Return the percentage of pixels that differ between two RGB frames, ignoring where `mask` is dark."""
    thumbnails = [images.shrink(frame, _THUMBNAIL_SIDE_PX) for frame in (first, second)]
    difference = cv2.absdiff(thumbnails[0], thumbnails[1]).max(-1)
    if mask is not None:
        difference = difference[cv2.resize(mask, difference.shape[::-1]) > 127]
    return 100 * np.count_nonzero(difference > _MIN_CHANGE_LEVELS) / max(1, difference.size)


def _pairs(
    clip: Clip, options: Footage, mask: np.ndarray | None, folder: Path
) -> list[tuple[Row, str | None]]:
    """List a clip's pairs, each with the reason to drop it: `gap`, `still`, `cut`, or None to keep it."""
    rows = []
    reasons: list[str | None] = []
    similarities = []
    for time, ((file1, pixels1), (file2, pixels2)) in enumerate(pairwise(_frames(clip, options, folder))):
        spanned = range(time * options.step, (time + 1) * options.step + 1)
        images.check_same_size({clip.frame_name(spanned[0]): pixels1, clip.frame_name(spanned[-1]): pixels2})
        first, second = to_8_bits([pixels1, pixels2])
        rows.append({"time": time, "frame1": file1, "frame2": file2, "origins": [*map(clip.origin, spanned)]})
        if not clip.gaps.isdisjoint(spanned[:-1]):
            reasons.append("gap")
        elif _percent_changed(first, second, mask) < options.min_change:
            reasons.append("still")
        else:
            reasons.append(None)
        # A cut is found by comparing a pair with its neighbours, and a lone pair has none.
        if not options.keep_cuts and len(clip.frames) != 2:
            similarities.append(similarity(first, second))
    for index in find_cuts(similarities):
        reasons[index] = reasons[index] or "cut"
    return list(zip(rows, reasons, strict=True))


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
    """List a row for each usable pair of frames in the clips at or below `root`.

    Args:
        places: if given, only these folders below `root` are searched.
    """
    options = context.data.footage
    mask_cell = mask_column(context)
    mask_file = mask_cell.get("mask")
    mask = images.read_image(mask_file)[..., 0] if mask_file else None
    _warn_of_labels(root)
    reading = Reading(
        Pairing(options.pairing), options.keep_gaps, "data.footage.pairing:", "data.footage.keepGaps: true"
    )
    clips = [clip for place in places or [root] for clip in find_clips(place, reading, mask_file)]

    def name(path: Path) -> str:
        """Return a file's path relative to the dataset's root, as a name for its clip."""
        return root.name if path == root else Path(os.path.relpath(path, root)).as_posix()

    rows = []
    dropped = Counter[str]()
    for number, clip in enumerate(clips):
        clip_name = f"{name(clip.path)}/{clip.channel}" if clip.channel else name(clip.path)
        # All cameras' views of a recording are one scene, so that they stay on one side of the split.
        scene = name(clip.recording or clip.path)
        for row, reason in _pairs(clip, options, mask, context.scratch / f"clip{number}"):
            if reason:
                dropped[reason] += 1
            else:
                first_frame = row["time"] * options.step
                rows.append({"id": f"{clip_name}+{first_frame}", "scene": scene} | row | mask_cell)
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
    """Tell whether `root` is a video or a stack, or a folder with any video or image below it."""
    if root.is_file():
        return bool(clips_in_file(root))
    return any(files(folder, SUFFIXES) for folder in walk(root))


FOOTAGE = DatasetFormat(
    "a video or a stack, or folders of them or of numbered frames", _matches, read_footage, fallback=True
)
