"""Reading and writing video, one frame at a time."""

import io
import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import cast

import av
import cv2
import numpy as np
from av.container import InputContainer
from av.stream import Disposition
from av.video.reformatter import Colorspace, Interpolation, VideoReformatter

from vection.core.console import VectionError, warn
from vection.formats.bit_depth import SteadyScale, lay_on_background
from vection.formats.containers import is_cut_short
from vection.formats.files import require
from vection.formats.images import check_size

SUFFIXES = {
    *(".mp4", ".mov", ".m4v", ".qt", ".3gp", ".3g2", ".f4v", ".avi", ".divx", ".mkv", ".webm", ".wmv"),
    *(".mpg", ".mpeg", ".vob", ".ts", ".mts", ".m2ts", ".m2t", ".flv", ".ogv", ".mxf", ".dv", ".nut", ".gif"),
    *(".h264", ".264", ".h265", ".265", ".hevc", ".m2v", ".mjpeg", ".mjpg", ".ivf", ".y4m", ".asf"),
}
DEFAULT_RATE = Fraction(25)
MAX_SIDE = 16_384
"""Of a frame that H.264 can hold."""
_DISPLAY_BITS = 10
"""YUV video of up to this depth, such as a phone's HDR, is made to be watched, and is read with 8 bits."""
_NEW_CLOCK = 10
"""In a stream that may be joined from segments, a longer jump, in seconds, is no pause. FFmpeg's value."""


class Video:
    """Frames are [height, width, 3] RGB uint8, turned, mirrored and stretched as a player shows them.

    Attributes:
        rate: the mean number of frames a second.
        length: the number of frames that the header suggests, or 0.
    """

    def __init__(self, path: Path) -> None:
        self.path = require(path)
        self._converter = VideoReformatter()  # A frame's own would be set up anew for each.
        with self._opened() as (container, stream):
            if is_cut_short(path, container.format.name):
                raise self._cut_short()
            self._pixel_shape = stream.sample_aspect_ratio or 1
            check_size(path, stream.height, max(stream.width, self._shown_width(stream.width)))
            # A bare stream has no container to give a rate, and FFmpeg then makes one up.
            own = stream.codec_context.framerate if _has(container, av.format.Flags.no_timestamps) else None
            self.rate: Fraction = own or stream.average_rate or stream.guessed_rate or DEFAULT_RATE
            self.length = stream.frames or round((container.duration or 0) / av.time_base * self.rate)

    def __iter__(self) -> Iterator[np.ndarray]:
        return (frame for _, frame in self.timed())

    def timed(self) -> Iterator[tuple[Fraction, np.ndarray]]:
        """Each frame, after the seconds from the first one at which it is shown. They always rise."""
        to_8_bits = SteadyScale()
        return ((time, to_8_bits([convert()])[0]) for time, convert in self.unconverted())

    def unconverted(self) -> Iterator[tuple[Fraction, Callable[[], np.ndarray]]]:
        """Yield each frame's time, and a function that gives its pixels as `images.read_pixels` would.

        The pixels keep the video's own depth. A frame whose function is never called is not converted.
        """
        with self._opened() as (container, stream):
            clock = _Clock(self.rate, _is_joinable(container))
            for index, frame in enumerate(self._decoded(container, stream)):
                if index == 0:
                    size, matrix = (frame.width, frame.height), _display_matrix(frame)
                elif (frame.width, frame.height) != size:
                    raise VectionError(
                        f"{self.path} changes size at frame {index}, from {size[0]}×{size[1]} to "
                        f"{frame.width}×{frame.height}. Cut it there, or encode it again at one size."
                    )
                # These two store only when to decode a frame. With B-frames, FFmpeg's `pts` is out of order.
                ticks = frame.dts if container.format.name in ("avi", "asf") else frame.pts
                stamp = None if ticks is None else ticks * Fraction(stream.time_base or 0)
                yield clock.time_of(stamp), partial(self._shown, frame, matrix)

    def _shown(self, frame: av.VideoFrame, matrix: np.ndarray) -> np.ndarray:
        # From 4:2:0, FFmpeg repeats each colour sample either way. This way takes a fifth of the time.
        method = Interpolation.POINT if frame.format.name == "yuv420p" else None
        converted = self._converter.reformat(frame, format=_pixel_format(frame.format), interpolation=method)
        image = np.atleast_3d(converted.to_ndarray())
        if image.shape[2] == 4:
            image = lay_on_background(image[..., :3], image[..., 3])
        if (width := self._shown_width(frame.width)) != frame.width:
            image = np.atleast_3d(cv2.resize(image, (width, frame.height), interpolation=cv2.INTER_CUBIC))
        return _oriented(image, matrix)

    def _shown_width(self, width: int) -> int:
        return max(1, round(width * self._pixel_shape))

    def _decoded(self, container: InputContainer, stream: av.VideoStream) -> Iterator[av.VideoFrame]:
        reached, torn, count, blemished = 0.0, False, 0, False
        for packet in container.demux():  # Sound too, since the header's duration covers it.
            if packet.pts is not None:
                reached = max(reached, float((packet.pts + (packet.duration or 0)) * packet.time_base))
            if packet.stream.index != stream.index:
                continue
            # Where two segments meet, a whole packet is marked too. So only the last one counts.
            torn = packet.is_corrupt if packet.size else torn
            if torn and not _is_joinable(container):
                raise self._cut_short()
            for frame in stream.decode(packet):
                if frame.is_corrupt and not blemished:
                    warn(f"{self.path}: frame {count} is damaged, so motion near it may be wrong")
                blemished, count = blemished or frame.is_corrupt, count + 1
                yield frame
        if torn:
            raise self._cut_short()
        promised = (container.duration or 0) / av.time_base
        if container.format.name.startswith("matroska") and reached < promised - 1:
            warn(f"{self.path} ends after {reached:.1f} of its {promised:.1f} seconds. Was it cut short?")

    def _cut_short(self) -> VectionError:
        return VectionError(
            f"{self.path} is cut short (truncated). Copy or download it again; "
            "or keep what there is, with `ffmpeg -i VIDEO -c copy whole.mkv`."
        )

    @contextmanager
    def _opened(self) -> Iterator[tuple[InputContainer, av.VideoStream]]:
        # A playlist in disguise must not make FFmpeg fetch anything.
        options = {"protocol_whitelist": "file"}
        try:
            with av.open(str(self.path.absolute()), options=options, metadata_errors="replace") as container:
                films = [s for s in container.streams.video if Disposition.attached_pic not in s.disposition]
                if not films:
                    raise VectionError(f"{self.path} has no video in it")
                if films[0].codec_context is None:
                    raise VectionError(
                        f"{self.path} uses a codec that FFmpeg cannot decode. Export it again as H.264."
                    )
                yield container, films[0]
        except av.FFmpegError as error:
            if isinstance(error, PermissionError | MemoryError):
                raise
            raise VectionError(
                f"{self.path} is cut short (truncated), damaged or not a video: {error.strerror}"
            ) from None


def _pixel_format(stored: av.VideoFormat) -> str:
    """Choose the FFmpeg pixel format to convert a frame to, so that it keeps its depth and its alpha."""
    bits = max(component.bits for component in stored.components)
    has_alpha = stored.has_palette or any(component.is_alpha for component in stored.components)
    is_grey = len(stored.components) == 1
    is_yuv = not (is_grey or stored.is_rgb)
    if bits <= (_DISPLAY_BITS if is_yuv else 8):
        return "rgba" if has_alpha else "rgb24"
    if is_grey:
        return "grayf32le" if stored.name.startswith("grayf") else "gray16le"
    return "rgba64le" if has_alpha else "rgb48le"


def _is_joinable(container: InputContainer) -> bool:
    """Whether files of this format can be laid end to end, as dashcams' MPEG streams are."""
    return _has(container, av.format.Flags.ts_discont)


def _has(container: InputContainer, flag: av.format.Flags) -> bool:
    return bool(container.format.flags & cast(int, flag.value))


def is_video(path: Path) -> bool:
    """Whether a file begins as a video does, whatever its name."""
    with path.open("rb") as file:
        head = io.BytesIO(file.read(2**16))
    if head.getvalue()[4:8] == b"ftyp":  # MP4's index may be at its end. HEIC and AVIF pictures are `mif1`.
        return not any(brand in head.getvalue()[:64] for brand in (b"mif1", b"M4A "))
    try:
        with av.open(head, options={"protocol_whitelist": "none"}, metadata_errors="replace") as container:
            return bool(container.streams.video) and not container.format.name.endswith("_pipe")
    except (av.FFmpegError, OSError):
        return False


class _Clock:
    """From a container's timestamps, which may be absent or start again, to times that rise from 0."""

    def __init__(self, rate: Fraction, joinable: bool) -> None:
        self._step, self._longest = 1 / rate, _NEW_CLOCK if joinable else math.inf
        self._last, self._origin = -self._step, Fraction(0)

    def time_of(self, stamp: Fraction | None) -> Fraction:
        following = self._last + self._step
        if stamp is not None and (self._last < 0 or abs(stamp - self._origin - self._last) > self._longest):
            self._origin = stamp - following
        self._last = (
            following if stamp is None or stamp - self._origin <= self._last else stamp - self._origin
        )
        return self._last


def _display_matrix(frame: av.VideoFrame) -> np.ndarray:
    """[2, 2]: a stored (x, y), as a row, times this is where a player shows it."""
    found = frame.side_data.get("DISPLAYMATRIX")
    return np.eye(2) if found is None else np.frombuffer(bytes(found), np.int32).reshape(3, 3)[:2, :2]


def _oriented(image: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """By the nearest of the eight quarter turns and mirrorings."""
    if abs(matrix[0, 1]) > abs(matrix[0, 0]):
        image, matrix = image.transpose(1, 0, 2), matrix[::-1]
    across, down = (-1 if value < 0 else 1 for value in matrix.diagonal())
    return np.ascontiguousarray(image[::down, ::across])


def write_video(path: Path, frames: Iterable[np.ndarray], rate: Fraction) -> None:
    """Write RGB frames at a steady rate."""
    write_timed_video(path, ((index / Fraction(rate), frame) for index, frame in enumerate(frames)), rate)


def write_timed_video(
    path: Path, frames: Iterable[tuple[Fraction, np.ndarray]], rate: Fraction, quick: bool = False
) -> None:
    """Write RGB frames as H.264 in 4:2:0 with the index first, which is what browsers play.

    Args:
        frames: each after its time in seconds. The last one lasts for 1 / `rate`.
        quick: whether to encode in well under half the time, for a larger file.
    """
    rate = rate.limit_denominator(1001) or Fraction(1, 1001)
    per_frame = rate.denominator * math.ceil(10_000 / rate.numerator)
    tick = 1 / (rate * per_frame)
    with av.open(str(path.absolute()), "w", format="mp4", options={"movflags": "faststart"}) as container:
        # Without B-frames, since MP4 would otherwise get a pause's length wrong.
        options = {"crf": "20", "preset": "veryfast", "colorspace": "smpte170m", "bf": "0"}
        options |= {"preset": "ultrafast", "x264-params": "cabac=1:deblock=1"} if quick else {}
        stream = container.add_stream("libx264", rate, options, time_base=tick)
        stream.pix_fmt, stream.codec_context.time_base = "yuv420p", tick
        ticks, converter = -1, VideoReformatter()
        for time, image in frames:
            even = cv2.copyMakeBorder(image, 0, len(image) % 2, 0, image.shape[1] % 2, cv2.BORDER_REPLICATE)
            if ticks < 0:
                stream.height, stream.width = even.shape[:2]
            if max(even.shape) > MAX_SIDE:
                raise VectionError(
                    f"a video holds at most {MAX_SIDE:,} pixels a side, not {image.shape[1]}×{image.shape[0]}"
                )
            frame = av.VideoFrame.from_ndarray(even, format="rgb24")
            frame = converter.reformat(frame, format="yuv420p", dst_colorspace=Colorspace.ITU601)
            # Matroska rounds times to milliseconds, which must not make a steady rate vary.
            steady = round(time * rate) / rate
            ticks = max(ticks + 1, round((steady if abs(steady - time) <= 0.001 else time) / tick))
            frame.pts, frame.duration, frame.time_base = ticks, per_frame, tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
