"""Reading the frames of one clip, from a file, a folder or the caller's own arrays."""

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
"""A function that converts a pair's frames from their own depth to 8-bit RGB."""


class Shot(NamedTuple):
    """One frame of a clip, which is read or converted only when its `pixels` are first asked for.

    Attributes:
        place: its index in the clip.
        time: in seconds, if the clip is a video.
        pixels: returns [height, width, 1 or 3] at the frame's own depth, as `images.read_pixels` does.
        name: what to call it in messages.
        follows: false if frames are missing between the one before and this one.
    """

    place: int
    time: Fraction | None
    pixels: Callable[[], np.ndarray]
    name: str
    follows: bool = True


def shots(clip: Clip, chosen: Selection) -> Iterator[Shot]:
    """Yield the chosen frames of a clip. A video's or a folder's are not read until they are needed."""
    readers: Iterable[tuple[Fraction | None, Callable[[], np.ndarray]]]
    if clip.is_video:
        readers = islice(video.Video(clip.path).unconverted(), *chosen.bounds)
    elif clip.pages:
        pages = images.read_pages(clip.path, clip.pages[slice(*chosen.bounds)])
        readers = ((None, partial(np.asarray, page)) for page in pages)
    else:
        readers = ((None, partial(images.read_pixels, path)) for path in clip.frames[slice(*chosen.bounds)])
    for index, (time, read) in enumerate(readers):
        place = chosen.start + index * chosen.stride
        read_once = cache(cast(Callable[[], np.ndarray], read))
        follows = not clip.gaps or clip.gaps.isdisjoint(range(place - chosen.stride, place))
        yield Shot(place, time, read_once, clip.frame_name(place), follows)


def paired(found: Iterable[Shot]) -> Iterator[tuple[Shot, Shot]]:
    """Yield each frame with the next one, unless frames are missing between them."""
    return ((first, second) for first, second in pairwise(found) if second.follows)


def on_one_scale(both: tuple[Shot, Shot], narrow: Narrow = to_8_bits) -> list[np.ndarray]:
    """Read a pair's two frames as [height, width, 3] uint8 on one scale, refusing unequal sizes."""
    images.check_same_size({shot.name: shot.pixels() for shot in both})
    return narrow([shot.pixels() for shot in both])


def only_clip(path: Path, pairing: Pairing, option: str, keep_gaps: bool = True) -> Clip:
    """Return the one clip in a video, a stack or a folder, and refuse a path with none or several.

    Args:
        option: how the user sets `pairing`, for messages.
        keep_gaps: whether to ignore missing frames. If not, the clip records where they are.
    """
    if require(path).is_dir():
        clips = find_clips(path, Reading(pairing, keep_gaps, option, ""))
    else:
        clips = clips_in_file(path)
        if not clips and path.suffix.lower() in {*images.SUFFIXES, ".gif"}:
            raise VectionError(f"{path} is one picture. Name a video, or a folder of frames.")
        # A file with an unknown extension may still be a video, which FFmpeg will decide.
        clips = clips or [Clip(path, "from video")]
    if len(clips) != 1:
        found = f"{len(clips):,} clips ({some([clip.path for clip in clips])})" if clips else "no clip"
        raise VectionError(
            f"{path} holds {found}, and one is needed. Name a video, or a folder of frames; "
            f"to take a folder's images as one clip whatever their names, use {option} sequence."
        )
    return clips[0]


class Frames(Iterator[np.ndarray]):
    """The iterator of frames that `vection.frames` returns.

    Attributes:
        clip: the clip that they come from, if any. By it, a model can tell where frames are missing.
    """

    def __init__(self, items: Iterator[Any], clip: Clip | None = None) -> None:
        self._items = items
        self.clip = clip

    def __next__(self) -> np.ndarray:
        """Return the next frame: read as RGB if it is in a file, and unchanged if it is an array."""
        item = next(self._items)
        return _rgb(item.pixels()) if isinstance(item, Shot) else item

    def shots(self) -> Iterator[Shot]:
        """Yield the remaining frames as `Shot`s, each read at once into an array of its own."""
        for place, item in enumerate(self._items):
            if isinstance(item, Shot):
                yield item._replace(pixels=partial(np.asarray, np.require(item.pixels(), requirements="W")))
            else:
                yield Shot(place, None, partial(np.asarray, own_copy(item)), f"frame {place}")


def own_copy(frame: Any) -> np.ndarray:
    """Check a caller's frame and copy it, since a camera may fill its buffer again.

    Returns:
        [height, width, 1 or 3] uint8 or uint16, as `images.read_pixels` would give it.
    """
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
    """Read a clip's frames one at a time, as a player shows them.

    Args:
        source: a video, a stack or a folder of frames; or any iterable of image files or arrays.
        start: the index of the first frame to give, counted from 0.
        stop: the index at which to stop, which is left out. None reads to the end.
        stride: 1 gives every frame, 2 every second one, and so on.
        pairing: `sequence` takes a folder's images as one clip, whatever their names.

    Returns:
        An iterator of [height, width, 3] RGB frames: uint8, or uint16 from files of that depth. Arrays in
        `source` pass through unchanged.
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
    """Convert a frame to a [height, width, 3] array that the caller may draw on.

    16 bits are kept, so that a model can put each pair on one scale. Other depths become 8 bits.
    """
    if pixels.dtype == np.uint16:
        return pixels.repeat(3 // pixels.shape[2], -1)
    return np.require(to_8_bits([pixels])[0], requirements="W")
