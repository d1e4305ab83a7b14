import struct
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from vection.formats.video import Video

from tests.support import clip, picture, refused


def test_a_video_is_what_browsers_play_and_keeps_its_rate():
    path = clip("a.mp4", 5, Fraction(30000, 1001), height=47, width=63)
    with av.open(str(path)) as container:
        codec = container.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt) == ("h264", "yuv420p")
    assert path.read_bytes().index(b"moov") < path.read_bytes().index(b"mdat")
    assert (Video(path).rate, len(list(Video(path)))) == (Fraction(30000, 1001), 5)


def test_a_phones_rotation_is_honoured():
    content = clip("a.mp4", 2).read_bytes()
    upright, clockwise = (
        struct.pack(">5i", *m) for m in [(2**16, 0, 0, 0, 2**16), (0, 2**16, 0, -(2**16), 0)]
    )
    at = content.index(upright, content.index(b"tkhd"))
    Path("phone.mp4").write_bytes(content[:at] + clockwise + content[at + len(clockwise) :])
    frame = next(iter(Video(Path("phone.mp4"))))
    assert np.abs(frame.mean(-1) - np.rot90(picture(), -1).mean(-1)).mean() < 10


def test_a_truncated_video_is_refused():
    content = clip("a.mp4", 60).read_bytes()
    Path("a.mp4").write_bytes(content[: len(content) * 3 // 4])
    with refused("truncated"):
        list(Video(Path("a.mp4")))
