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
"""Frames a second, for a video that gives no rate and for a folder of frames."""
MAX_SIDE = 16_384
"""In pixels. H.264 cannot hold a wider or taller frame."""
_DISPLAY_BITS = 10
"""YUV video of up to this depth, such as a phone's HDR, is made to be watched, and is read with 8 bits."""
_MAX_PAUSE_SECONDS = 10
"""In a stream that may be joined from segments, a longer jump starts a new clock. This is FFmpeg's value."""
_MAX_MISSING_SECONDS = 1
"""A Matroska file may end this long before the duration in its header without a warning."""
_SNIFFED_BYTES = 2**16
_MAX_RATE_DENOMINATOR = 1001
"""Enough to write NTSC's rates, such as 30000/1001, exactly."""
_MIN_TICKS_A_SECOND = 10_000
"""How finely a written video's clock counts, so that it can keep uneven times between frames."""
_TIME_ROUNDING_SECONDS = 0.001
"""Matroska rounds times to milliseconds. That must not turn a steady rate into one that varies."""


class Video:
    """A video file, whose frames are read one at a time as a player shows them.

    Iterating gives [height, width, 3] RGB uint8 frames: turned, mirrored and stretched as the file asks.

    Attributes:
        rate: the mean number of frames a second.
        length: the number of frames that the header suggests, or 0.
    """

    def __init__(self, path: Path) -> None:
        self.path = require(path)
        self._converter = VideoReformatter()  # Sharing one saves setting it up for each frame.
        with self._opened() as (container, stream):
            if is_cut_short(path, container.format.name):
                raise self._cut_short()
            self._pixel_shape = stream.sample_aspect_ratio or 1
            check_size(path, stream.height, max(stream.width, self._shown_width(stream.width)))
            # A bare stream has no container to give a rate, and FFmpeg then makes one up.
            is_bare = _has_flag(container, av.format.Flags.no_timestamps)
            codec_rate = stream.codec_context.framerate if is_bare else None
            self.rate: Fraction = codec_rate or stream.average_rate or stream.guessed_rate or DEFAULT_RATE
            self.length = stream.frames or round((container.duration or 0) / av.time_base * self.rate)

    def __iter__(self) -> Iterator[np.ndarray]:
        """Yield each frame as [height, width, 3] RGB uint8."""
        return (frame for _, frame in self.timed())

    def timed(self) -> Iterator[tuple[Fraction, np.ndarray]]:
        """Yield (seconds since the first frame, 8-bit RGB frame) for each frame. The times always rise."""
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
                    size = (frame.width, frame.height)
                    matrix = _display_matrix(frame)
                elif (frame.width, frame.height) != size:
                    raise VectionError(
                        f"{self.path} changes size at frame {index}, from {size[0]}×{size[1]} to "
                        f"{frame.width}×{frame.height}. Cut it there, or encode it again at one size."
                    )
                # AVI and ASF store only decoding times, and with B-frames their `pts` is out of order.
                ticks = frame.dts if container.format.name in ("avi", "asf") else frame.pts
                stamp = None if ticks is None else ticks * Fraction(stream.time_base or 0)
                yield clock.time_of(stamp), partial(self._shown, frame, matrix)

    def _shown(self, frame: av.VideoFrame, matrix: np.ndarray) -> np.ndarray:
        """Convert a decoded frame to an array at its own depth: opaque, stretched and turned for display."""
        # From 4:2:0, FFmpeg repeats each colour sample whatever the method, and POINT is 5 times faster.
        method = Interpolation.POINT if frame.format.name == "yuv420p" else None
        converted = self._converter.reformat(frame, format=_pixel_format(frame.format), interpolation=method)
        image = np.atleast_3d(converted.to_ndarray())
        if image.shape[2] == 4:
            image = lay_on_background(image[..., :3], image[..., 3])
        width = self._shown_width(frame.width)
        if width != frame.width:
            image = np.atleast_3d(cv2.resize(image, (width, frame.height), interpolation=cv2.INTER_CUBIC))
        return _oriented(image, matrix)

    def _shown_width(self, width: int) -> int:
        """Return the width at which a frame is shown, given that its pixels may not be square."""
        return max(1, round(width * self._pixel_shape))

    def _decoded(self, container: InputContainer, stream: av.VideoStream) -> Iterator[av.VideoFrame]:
        """Decode each frame, refusing a video that is cut short, and warning of the first damaged frame."""
        seconds_read = 0.0
        last_packet_is_torn = False
        frame_count = 0
        has_warned = False
        for packet in container.demux():  # This includes sound, since the header's duration does.
            if packet.pts is not None:
                packet_end = float((packet.pts + (packet.duration or 0)) * packet.time_base)
                seconds_read = max(seconds_read, packet_end)
            if packet.stream.index != stream.index:
                continue
            if packet.size:
                last_packet_is_torn = packet.is_corrupt
            # Where two joined segments meet, FFmpeg marks a whole packet too. There, only the last counts.
            if last_packet_is_torn and not _is_joinable(container):
                raise self._cut_short()
            for frame in stream.decode(packet):
                if frame.is_corrupt and not has_warned:
                    warn(f"{self.path}: frame {frame_count} is damaged, so motion near it may be wrong")
                    has_warned = True
                frame_count += 1
                yield frame
        if last_packet_is_torn:
            raise self._cut_short()
        promised = (container.duration or 0) / av.time_base
        if container.format.name.startswith("matroska") and seconds_read < promised - _MAX_MISSING_SECONDS:
            warn(
                f"{self.path} ends after {seconds_read:.1f} of its {promised:.1f} seconds. Was it cut short?"
            )

    def _cut_short(self) -> VectionError:
        """Make the error for a video that ends before it should."""
        return VectionError(
            f"{self.path} is cut short (truncated). Copy or download it again; "
            "or keep what there is, with `ffmpeg -i VIDEO -c copy whole.mkv`."
        )

    @contextmanager
    def _opened(self) -> Iterator[tuple[InputContainer, av.VideoStream]]:
        """Open the file and its first video stream, turning FFmpeg's errors into clear ones."""
        # A playlist in disguise must not make FFmpeg fetch anything.
        options = {"protocol_whitelist": "file"}
        try:
            with av.open(str(self.path.absolute()), options=options, metadata_errors="replace") as container:
                streams = [
                    s for s in container.streams.video if Disposition.attached_pic not in s.disposition
                ]
                if not streams:
                    raise VectionError(f"{self.path} has no video in it")
                if streams[0].codec_context is None:
                    raise VectionError(
                        f"{self.path} uses a codec that FFmpeg cannot decode. Export it again as H.264."
                    )
                yield container, streams[0]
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
    """Tell whether files of this format can be joined end to end, as dashcams' MPEG streams are."""
    return _has_flag(container, av.format.Flags.ts_discont)


def _has_flag(container: InputContainer, flag: av.format.Flags) -> bool:
    """Tell whether a container's format has one of FFmpeg's format flags."""
    return bool(container.format.flags & cast(int, flag.value))


def is_video(path: Path) -> bool:
    """Tell whether a file begins as a video does, whatever its name."""
    with path.open("rb") as file:
        head = io.BytesIO(file.read(_SNIFFED_BYTES))
    # An MP4 file's index may be at its end, so its brand decides. HEIC and AVIF pictures are `mif1`.
    if head.getvalue()[4:8] == b"ftyp":
        return not any(brand in head.getvalue()[:64] for brand in (b"mif1", b"M4A "))
    try:
        with av.open(head, options={"protocol_whitelist": "none"}, metadata_errors="replace") as container:
            return bool(container.streams.video) and not container.format.name.endswith("_pipe")
    except (av.FFmpegError, OSError):
        return False


class _Clock:
    """Turns a video's timestamps, which may be missing or start again, into times that rise from 0."""

    def __init__(self, rate: Fraction, joinable: bool) -> None:
        self._frame_seconds = 1 / rate
        self._max_pause = _MAX_PAUSE_SECONDS if joinable else math.inf
        self._last_time = -self._frame_seconds
        self._origin = Fraction(0)

    def time_of(self, stamp: Fraction | None) -> Fraction:
        """Return the next frame's time in seconds, given its timestamp in seconds if it has one."""
        expected = self._last_time + self._frame_seconds
        time = expected
        if stamp is not None:
            is_first = self._last_time < 0
            if is_first or abs(stamp - self._origin - self._last_time) > self._max_pause:
                self._origin = stamp - expected
            if stamp - self._origin > self._last_time:
                time = stamp - self._origin
        self._last_time = time
        return time


def _display_matrix(frame: av.VideoFrame) -> np.ndarray:
    """Return the [2, 2] matrix that takes a stored (x, y) row vector to where a player shows it."""
    found = frame.side_data.get("DISPLAYMATRIX")
    return np.eye(2) if found is None else np.frombuffer(bytes(found), np.int32).reshape(3, 3)[:2, :2]


def _oriented(image: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Turn and mirror a frame by its display matrix, rounded to the nearest quarter turn."""
    if abs(matrix[0, 1]) > abs(matrix[0, 0]):
        image = image.transpose(1, 0, 2)
        matrix = matrix[::-1]
    x_step, y_step = (-1 if value < 0 else 1 for value in matrix.diagonal())
    return np.ascontiguousarray(image[::y_step, ::x_step])


def write_video(path: Path, frames: Iterable[np.ndarray], rate: Fraction) -> None:
    """Write [height, width, 3] RGB uint8 frames as an MP4 file, at `rate` frames a second."""
    write_timed_video(path, ((index / Fraction(rate), frame) for index, frame in enumerate(frames)), rate)


def write_timed_video(
    path: Path, frames: Iterable[tuple[Fraction, np.ndarray]], rate: Fraction, quick: bool = False
) -> None:
    """Write RGB frames, each at its own time, as an MP4 file that browsers play.

    That is H.264 in 4:2:0, with the index at the start of the file.

    Args:
        frames: (seconds, [height, width, 3] uint8) for each frame.
        rate: the usual number of frames a second. The last frame lasts for 1 / `rate`.
        quick: whether to encode in well under half the time, for a larger file.
    """
    rate = rate.limit_denominator(_MAX_RATE_DENOMINATOR) or Fraction(1, _MAX_RATE_DENOMINATOR)
    ticks_per_frame = rate.denominator * math.ceil(_MIN_TICKS_A_SECOND / rate.numerator)
    tick = 1 / (rate * ticks_per_frame)
    # B-frames are turned off, since with them MP4 gets the length of a pause wrong.
    options = {"crf": "20", "preset": "veryfast", "colorspace": "smpte170m", "bf": "0"}
    if quick:
        options |= {"preset": "ultrafast", "x264-params": "cabac=1:deblock=1"}
    with av.open(str(path.absolute()), "w", format="mp4", options={"movflags": "faststart"}) as container:
        stream = container.add_stream("libx264", rate, options, time_base=tick)
        stream.pix_fmt = "yuv420p"
        stream.codec_context.time_base = tick
        converter = VideoReformatter()
        ticks = -1
        for time, image in frames:
            padded = _with_even_sides(image)
            if ticks < 0:
                stream.height, stream.width = padded.shape[:2]
            frame = av.VideoFrame.from_ndarray(padded, format="rgb24")
            frame = converter.reformat(frame, format="yuv420p", dst_colorspace=Colorspace.ITU601)
            steady_time = round(time * rate) / rate
            is_steady = abs(steady_time - time) <= _TIME_ROUNDING_SECONDS
            ticks = max(ticks + 1, round((steady_time if is_steady else time) / tick))
            frame.pts = ticks
            frame.duration = ticks_per_frame
            frame.time_base = tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def _with_even_sides(image: np.ndarray) -> np.ndarray:
    """Repeat a frame's last row or column to make both sides even, as 4:2:0 needs. Refuse a huge frame."""
    height, width = image.shape[:2]
    padded = cv2.copyMakeBorder(image, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
    if max(padded.shape) > MAX_SIDE:
        raise VectionError(f"a video holds at most {MAX_SIDE:,} pixels a side, not {width}×{height}")
    return padded
