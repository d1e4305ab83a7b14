"""Reading and writing video, one frame at a time."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import Colorspace

from vection.console import VectionError
from vection.formats.files import require
from vection.formats.images import check_size

SUFFIXES = {".mp4", ".mov", ".m4v", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".mts", ".ts", ".wmv", ".gif"}
DEFAULT_RATE = Fraction(25)


class Video:
    """Frames are [height, width, 3] RGB uint8, turned upright as a player would."""

    def __init__(self, path: Path) -> None:
        self.path = require(path)
        with self._opened() as container:
            stream = container.streams.video[0]
            check_size(path, stream.height, stream.width)
            self.rate: Fraction = stream.average_rate or stream.guessed_rate or DEFAULT_RATE
            self.length = stream.frames or round((container.duration or 0) / av.time_base * self.rate)
            """The number of frames that the header promises, or 0."""

    def __iter__(self) -> Iterator[np.ndarray]:
        with self._opened() as container:
            stream = container.streams.video[0]
            reached = 0
            for packet in container.demux(stream):
                if packet.is_corrupt:
                    raise self._truncated()
                reached = max(reached, (packet.pts or packet.dts or 0) + (packet.duration or 0))
                for frame in packet.decode():
                    upright = np.rot90(frame.to_ndarray(format="rgb24"), round(frame.rotation / 90))
                    yield np.ascontiguousarray(upright)
            promised = (stream.start_time or 0) + (stream.duration or 0)
            if (promised - reached) * float(stream.time_base or 0) > max(0.5, 3 / float(self.rate)):
                raise self._truncated()

    def _truncated(self) -> VectionError:
        return VectionError(f"{self.path} is truncated or damaged. Copy or download it again.")

    @contextmanager
    def _opened(self) -> Iterator[InputContainer]:
        try:
            # A playlist in disguise must not make FFmpeg fetch anything.
            with av.open(str(self.path.absolute()), options={"protocol_whitelist": "file"}) as container:
                if not container.streams.video:
                    raise VectionError(f"{self.path} has no video in it")
                yield container
        except av.FFmpegError as error:
            raise VectionError(
                f"{self.path} is truncated, damaged or not a video ({error.strerror})"
            ) from None


def write_video(path: Path, frames: Iterable[np.ndarray], rate: Fraction) -> None:
    """Write RGB frames as H.264 in 4:2:0 with the index first, which is what browsers play."""
    with av.open(str(path.absolute()), "w", format="mp4", options={"movflags": "faststart"}) as container:
        options = {"crf": "20", "preset": "veryfast", "colorspace": "smpte170m"}
        stream = container.add_stream("libx264", rate.limit_denominator(1001), options)
        stream.pix_fmt = "yuv420p"
        for index, image in enumerate(frames):
            even = np.pad(image, [(0, image.shape[0] % 2), (0, image.shape[1] % 2), (0, 0)], "edge")
            if index == 0:
                stream.height, stream.width = even.shape[:2]
            frame = av.VideoFrame.from_ndarray(even, format="rgb24")
            container.mux(stream.encode(frame.reformat(format="yuv420p", dst_colorspace=Colorspace.ITU601)))
        container.mux(stream.encode())
