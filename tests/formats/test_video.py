import struct
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest

from vection.formats.images import read_pixels
from vection.formats.video import Video, write_timed_video

from tests.support import clip, picture, prepared, refused


def test_a_video_is_what_browsers_play_and_keeps_its_rate():
    path = clip("a.mp4", 5, Fraction(30000, 1001), height=47, width=63)
    with av.open(str(path)) as container:
        codec = container.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt) == ("h264", "yuv420p")
    assert path.read_bytes().index(b"moov") < path.read_bytes().index(b"mdat")
    assert (Video(path).rate, len(list(Video(path)))) == (Fraction(30000, 1001), 5)


def encode(name, codec="libx264", times=range(10), sound=0, start=0, size=(48, 64), prepare=None):
    """A clip at 25 frames a second, with `sound` seconds of silence. `times` count frames."""
    with av.open(name, "w") as container:
        stream = container.add_stream(codec, 25)
        (stream.height, stream.width), stream.pix_fmt = size, "yuv420p"
        if prepare:
            prepare(container, stream)
        audio = container.add_stream("mp2" if name[-3:] != "mp4" else "aac", 32000) if sound else None
        for index, time in enumerate(times):
            frame = av.VideoFrame.from_ndarray(picture(*size, right=2 * index), format="rgb24")
            frame.pts = start + time
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
        if audio:
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 32000 * sound), np.int16), layout="mono")
            silence.sample_rate, silence.pts = 32000, 0
            container.mux([*audio.encode(silence), *audio.encode()])
    return Path(name)


@pytest.mark.parametrize(
    ("matrix", "shown"),
    [
        ((0, 1, -1, 0), lambda x: np.rot90(x, -1)),
        ((0, -1, 1, 0), np.rot90),
        ((-1, 0, 0, -1), lambda x: np.rot90(x, 2)),
        ((-1, 0, 0, 1), np.fliplr),
        ((1, 0, 0, -1), np.flipud),
        ((0, 1, 1, 0), np.transpose),
        ((0, -1, -1, 0), lambda x: np.rot90(x, 2).T),
    ],
)
def test_a_phones_turns_and_mirrorings_are_honoured(matrix, shown):
    content = clip("a.mp4", 2).read_bytes()
    upright, changed = (
        struct.pack(">5i", *(2**16 * np.array([a, b, 0, c, d]))) for a, b, c, d in [(1, 0, 0, 1), matrix]
    )
    at = content.index(upright, content.index(b"tkhd"))
    Path("phone.mp4").write_bytes(content[:at] + changed + content[at + len(changed) :])
    frame = next(iter(Video(Path("phone.mp4"))))
    assert np.abs(frame.mean(-1) - shown(picture().mean(-1))).mean() < 10


def test_wide_pixels_are_stretched():
    def anamorphic(container, stream):
        stream.codec_context.sample_aspect_ratio = Fraction(3, 2)

    assert next(iter(Video(encode("a.mp4", prepare=anamorphic)))).shape == (48, 96, 3)


def test_a_pause_is_read_and_written():
    timed = list(Video(encode("a.mkv", times=[0, 1, 2, 50, 51], start=100)).timed())
    expected = [Fraction(n, 25) for n in (0, 1, 2, 50, 51)]
    assert [time for time, _ in timed] == expected
    write_timed_video(Path("b.mp4"), timed, Fraction(25))
    assert [time for time, _ in Video(Path("b.mp4")).timed()] == expected
    with av.open("b.mp4") as container:
        assert container.duration / av.time_base == pytest.approx(52 / 25)


@pytest.mark.parametrize("suffix", ["avi", "asf", "flv", "mkv", "h264", "m2ts"])
def test_b_frames_keep_their_times(suffix):
    def reordered(container, stream):
        stream.options = {"x264-params": "bframes=3:b-adapt=0:scenecut=0"}

    video = Video(encode(f"a.{suffix}", prepare=reordered))
    assert [time for time, _ in video.timed()] == [Fraction(n, 25) for n in range(10)]


def test_a_bare_stream_has_the_rate_in_its_headers():
    with av.open("a.h264", "w") as container:
        stream = container.add_stream("libx264", 30, width=64, height=48)
        container.mux(
            [*stream.encode(av.VideoFrame.from_ndarray(picture(), format="rgb24")), *stream.encode()]
        )
    assert Video(Path("a.h264")).rate == 30


def test_a_tag_in_any_encoding():
    path = encode("a.avi", "mpeg4", prepare=lambda container, _: container.metadata.update(title="cafe"))
    path.write_bytes(path.read_bytes().replace(b"cafe", "café".encode("cp1252")))
    assert len(list(Video(path))) == 10


CONTAINERS = [("a.mkv", "libx264"), ("a.avi", "mpeg4"), ("a.wmv", "wmv2"), ("a.ts", "libx264")]


@pytest.mark.parametrize(("name", "codec"), [*CONTAINERS, ("a.mp4", "libx264"), ("a.mpg", "mpeg2video")])
def test_sound_may_outlast_the_picture(name, codec, capsys):
    assert len(list(Video(encode(name, codec, sound=3)))) == 10
    assert not capsys.readouterr().err


@pytest.mark.parametrize("start", [0, 10_000])
def test_joined_segments_are_one_sound_video(start, capsys):
    Path("joined.ts").write_bytes(encode("a.ts").read_bytes() + encode("b.ts", start=start).read_bytes())
    assert [time for time, _ in Video(Path("joined.ts")).timed()] == [Fraction(n, 25) for n in range(20)]
    assert not capsys.readouterr().err


@pytest.mark.parametrize("share", [0.6, 0.9])
@pytest.mark.parametrize(("name", "codec"), [*CONTAINERS, ("a.mp4", None)])
def test_a_video_that_is_cut_short_says_so(name, codec, share):
    content = (encode(name, codec, range(60)) if codec else clip(name, 60)).read_bytes()
    Path(name).write_bytes(content[: int(len(content) * share) | 1])
    with refused(f"{name} is cut short"):
        list(Video(Path(name)))


def test_a_cameras_trailer_is_no_missing_box():
    path = clip("a.mp4", 3)
    path.write_bytes(path.read_bytes() + b"SEFH and other notes of the camera")
    assert len(list(Video(path))) == 3


def test_a_change_of_size_names_the_video_and_the_frame():
    Path("both.ts").write_bytes(encode("a.ts").read_bytes() + encode("b.ts", size=(32, 32)).read_bytes())
    with refused("both.ts changes size at frame 10, from 64×48 to 32×32"):
        list(Video(Path("both.ts")))


def test_an_unknown_codec():
    path = encode("a.avi", "mpeg4")
    path.write_bytes(path.read_bytes().replace(b"FMP4", b"QQQQ"))
    with refused("a.avi uses a codec"):
        Video(path)


def lossless(name, frames, given, stored):
    """An FFV1 clip of arrays in the pixel format `given`, encoded in the format `stored`."""
    with av.open(name, "w") as container:
        stream = container.add_stream("ffv1", 25, pix_fmt=stored)
        stream.height, stream.width = frames[0].shape[:2]
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format=given)))
        container.mux(stream.encode())
    return Path(name)


@pytest.mark.parametrize(
    ("given", "stored"), [("gray16le", "gray16le"), ("gray12le", "gray12le"), ("rgb48le", "gbrp16le")]
)
def test_a_narrow_range_of_deep_counts_keeps_its_contrast(given, stored):
    ramp = np.arange(256, dtype=np.uint16).reshape(16, 16)
    counts = np.dstack([2000 + ramp] * 3) if given == "rgb48le" else 2000 + ramp
    [frame] = Video(lossless("a.mkv", [counts], given, stored))
    assert (frame.dtype, frame.shape) == (np.uint8, (16, 16, 3))
    assert np.abs(frame - ramp[..., None].astype(int)).max() <= 1


def test_a_thermal_video_is_prepared_with_all_its_bits():
    counts = [7800 + picture(right=3 * n)[..., 0].astype(np.uint16) for n in range(2)]
    row = prepared("flow", lossless("a.mkv", counts, "gray16le", "gray16le")).row(0)
    assert (read_pixels(row["frame2"])[..., 0] == counts[1]).all()


def test_a_videos_transparent_background():
    rgba = np.zeros((16, 16, 4), np.uint8)
    rgba[:8, :, 3] = 255
    [frame] = Video(lossless("a.mkv", [rgba], "rgba", "bgra"))
    assert (frame[0, 0, 0], frame[-1, 0, 0]) == (0, 160)
