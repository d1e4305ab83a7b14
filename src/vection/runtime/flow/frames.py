"""The frames of one clip, or some of them."""

from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from functools import cache, partial
from itertools import islice, pairwise
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np

from vection.core.console import VectionError, some
from vection.data.flow.datasets.clips import Clip, Reading, clips_in_file, find_clips
from vection.formats import images, video
from vection.formats.bit_depth import to_8_bits, without_alpha
from vection.formats.files import require
from vection.formats.frame_names import Pairing
from vection.runtime.options import Selection

Narrow = Callable[[list[np.ndarray]], list[np.ndarray]]
"""From a pair's pixels, at their own depth, to its 8-bit frames."""


class Shot(NamedTuple):
    """A frame that is read, or converted to RGB, only if `pixels` is called, and then once.

    Attributes:
        place: its index in the clip.
        time: in seconds, if the clip is a video.
        pixels: gives what `images.read_pixels` does.
        name: for messages.
        follows: false if frames are missing since the shot before.
    """

    place: int
    time: Fraction | None
    pixels: Callable[[], np.ndarray]
    name: str
    follows: bool = True


def shots(clip: Clip, chosen: Selection) -> Iterator[Shot]:
    found: Iterable[tuple[Fraction | None, Callable[[], np.ndarray]]]
    if clip.is_video:
        found = islice(video.Video(clip.path).unconverted(), *chosen.bounds)
    elif clip.pages:
        pages = images.read_pages(clip.path, clip.pages[slice(*chosen.bounds)])
        found = ((None, partial(np.asarray, page)) for page in pages)
    else:
        found = ((None, partial(images.read_pixels, path)) for path in clip.frames[slice(*chosen.bounds)])
    for index, (time, convert) in enumerate(found):
        place, pixels = chosen.start + index * chosen.stride, cache(cast(Callable[[], np.ndarray], convert))
        follows = not clip.gaps or clip.gaps.isdisjoint(range(place - chosen.stride, place))
        yield Shot(place, time, pixels, clip.frame_name(place), follows)


def paired(found: Iterable[Shot]) -> Iterator[tuple[Shot, Shot]]:
    """Each shot with the next, unless frames are missing in between."""
    return ((first, second) for first, second in pairwise(found) if second.follows)


def on_one_scale(both: tuple[Shot, Shot], narrow: Narrow = to_8_bits) -> list[np.ndarray]:
    """A pair's frames, as [height, width, 3] uint8."""
    images.check_same_size({shot.name: shot.pixels() for shot in both})
    return narrow([shot.pixels() for shot in both])


def only_clip(path: Path, pairing: Pairing, option: str, keep_gaps: bool = True) -> Clip:
    """The clip in a video, a stack or a folder. `option` is how the user sets `pairing`."""
    if not require(path).is_dir():
        clips = clips_in_file(path)
        if not clips and path.suffix.lower() in {*images.SUFFIXES, ".gif"}:
            raise VectionError(f"{path} is one picture. Name a video, or a folder of frames.")
        clips = clips or [Clip(path, "from video")]
    else:
        clips = find_clips(path, Reading(pairing, keep_gaps, option, ""))
    if len(clips) != 1:
        found = f"{len(clips):,} clips ({some([clip.path for clip in clips])})" if clips else "no clip"
        raise VectionError(
            f"{path} holds {found}, and one is needed. Name a video, or a folder of frames; "
            f"to take a folder's images as one clip whatever their names, use {option} sequence."
        )
    return clips[0]


class Frames(Iterator[np.ndarray]):
    """What `frames` returns. It remembers its `clip`, so that a model can tell where frames are missing."""

    def __init__(self, items: Iterator[Any], clip: Clip | None = None) -> None:
        self._items, self.clip = items, clip

    def __next__(self) -> np.ndarray:
        item = next(self._items)
        return _rgb(item.pixels()) if isinstance(item, Shot) else item

    def shots(self) -> Iterator[Shot]:
        """The frames that are left, each read at once into an array of its own."""
        for place, item in enumerate(self._items):
            if isinstance(item, Shot):
                yield item._replace(pixels=partial(np.asarray, np.require(item.pixels(), requirements="W")))
            else:
                yield Shot(place, None, partial(np.asarray, own_copy(item)), f"frame {place}")


def own_copy(frame: Any) -> np.ndarray:
    """A caller's frame, as `images.read_pixels` would give it. A camera may fill its buffer again."""
    if isinstance(frame, bool) or (isinstance(frame, tuple) and frame and isinstance(frame[0], bool)):
        raise VectionError("OpenCV's read() gives (ok, frame). Pass only the frames, as frame[..., ::-1].")
    return without_alpha(np.asarray(frame)).copy()


def frames(
    source: str | PathLike[str] | Iterable[Any],
    start: int = 0,
    stop: int | None = None,
    stride: int = 1,
    *,
    pairing: str = "auto",
) -> Frames:
    """A clip's frames, one at a time, as a player shows them.

    Args:
        source: a video, a stack or a folder of frames; or any iterable of image files or arrays.
        start, stop, stride: which frames, as in a slice.
        pairing: `sequence` takes a folder's images as one clip, whatever their names.

    Returns:
        Each as [height, width, 3] RGB: uint8, or uint16 from files of that depth. Arrays pass unchanged.
    """
    chosen = Selection(start, stop, stride)
    if pairing not in list(Pairing):
        raise VectionError(f"pairing must be one of {', '.join(Pairing)}; not {pairing!r}")
    if isinstance(source, str | PathLike):
        clip = only_clip(Path(source), Pairing(pairing), "pairing", keep_gaps=False)
        return Frames(shots(clip, chosen), clip)
    if isinstance(source, Frames) and chosen == Selection():
        return source
    if isinstance(source, np.ndarray) and (source.ndim == 2 or source.shape[2:] in ((1,), (3,), (4,))):
        raise VectionError(f"an array of {list(source.shape)} is one image. Pass a list of frames.")
    if not isinstance(source, Iterable):
        raise VectionError(
            f"frames come from a path, or from an iterable of arrays or files, not a {type(source).__name__}"
        )
    return Frames(
        Shot(place, None, partial(images.read_pixels, Path(item)), str(item))
        if isinstance(item, str | PathLike)
        else item
        for place, item in enumerate(islice(source, *chosen.bounds))
    )


def _rgb(pixels: np.ndarray) -> np.ndarray:
    """16 bits are kept, so that a model can put each pair on one scale. The caller may draw on it."""
    if pixels.dtype == np.uint16:
        return pixels.repeat(3 // pixels.shape[2], -1)
    return np.require(to_8_bits([pixels])[0], requirements="W")
