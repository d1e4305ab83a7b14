import struct
import zlib
from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageFile, ImageOps

from vection.formats.arrays import read_npy
from vection.formats.files import atomically, files
from vection.formats.images import (
    SUFFIXES,
    as_rgb,
    read_frames,
    read_image,
    read_pages,
    read_pixels,
    read_png,
    stacks,
)

from tests.support import frames, picture, refused


@pytest.mark.parametrize("mode", ["L", "LA", "RGB", "RGBA", "P"])
def test_every_colour_mode_becomes_rgb(mode):
    grey = Image.fromarray(np.array([[0, 51, 255]], np.uint8))
    grey.convert(mode).save("é a.PNG")
    assert read_image(Path("é a.PNG")).tolist() == [[[0] * 3, [51] * 3, [255] * 3]]


@pytest.mark.parametrize("channels", [1, 3])
def test_sixteen_bits_are_scaled_not_clipped(channels):
    cv2.imwrite("a.png", np.full((2, 2, channels), 100 * 257, np.uint16))
    assert (read_image(Path("a.png")) == 100).all()


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.ppm"])
def test_a_full_range_image_keeps_its_top_bits(name):
    values = np.random.default_rng(0).integers(5000, 50000, (8, 8, 3), np.uint16)
    cv2.imwrite(name, values[..., ::-1])
    assert (read_image(Path(name)) == values >> 8).all()


def ramp(low, step, dtype=np.uint16):
    """256 values, which fill the grey levels exactly when stretched."""
    return (low + step * np.arange(256).reshape(16, 16)).astype(dtype)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("thermal.png", ramp(7900, 1)),
        ("radiometric.tif", ramp(29000, 3)),
        ("ten.pgm", ramp(0, 4)),
        ("fourteen.png", ramp(1, 64)),
        ("twelve.png", np.dstack([ramp(3, 16)] * 3)),
        ("twelve.tif", np.dstack([ramp(3, 16)] * 3)),
        ("twelve.ppm", np.dstack([ramp(3, 16)] * 3)),
        ("signed.tif", ramp(-300, 2, np.int16)),
        ("wide.tif", ramp(70000, 1000, np.int32)),
        ("celsius.tif", ramp(-5, 0.125, np.float32)),
    ],
)
def test_a_narrow_range_is_stretched(name, values):
    cv2.imwrite(name, values)
    assert (read_image(Path(name)) == ramp(0, 1)[..., None]).all()


def test_a_pgm_is_scaled_by_its_maxval():
    Path("a.pgm").write_bytes(b"P5 3 1 4095\n" + np.array([1024, 2048, 3072], ">u2").tobytes())
    assert read_image(Path("a.pgm"))[0, :, 0].tolist() == [64, 128, 192]
    Path("a.pgm").write_bytes(b"P5 3 1 4095\n\0\0")
    with refused("truncated"):
        read_image(Path("a.pgm"))


def test_frames_share_a_scale_that_hot_pixels_and_borders_do_not_set():
    cold, warm = np.pad(ramp(8000, 1), 2), np.pad(ramp(8255, 1), 2)
    warm[0, 0], warm[0, 1] = 65535, 16000
    cv2.imwrite("cold.png", cold)
    cv2.imwrite("warm.png", warm)
    first, second = (f[2:-2, 2:-2, 0] for f in read_frames([Path("cold.png"), Path("warm.png")]))
    assert (first.min(), first.max(), second.min(), second.max()) == (0, 128, 128, 255)


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.jpg"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_rotation_is_applied(name, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(picture()).save(name, exif=exif)
    with Path(name).open("rb") as file:
        assert (read_image(Path(name)) == ImageOps.exif_transpose(Image.open(file))).all()


def test_sixteen_bit_colour_is_turned_too():
    values, exif = picture().astype(np.uint16) * 9, Image.Exif()
    exif[0x0112] = 6  # To be turned a quarter clockwise.
    tifffile.imwrite("a.tif", values, extratags=[(0x0112, "H", 1, 6)])
    png = cv2.imencode(".png", values[..., ::-1])[1].tobytes()
    Path("a.png").write_bytes(png[:33] + chunk(b"eXIf", exif.tobytes()[6:]) + png[33:])
    assert (read_pixels(Path("a.tif")) == np.rot90(values, -1)).all()
    assert (read_pixels(Path("a.png")) == np.rot90(values, -1)).all()


def chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


@pytest.mark.parametrize("name", ["a.webp", "a.png"])
@pytest.mark.parametrize("exif", [b"II*\0", b"nonsense", b"II*\0\x08\0\0\0\x09\0"])
def test_damaged_exif_does_not_spoil_the_picture(name, exif):
    Image.fromarray(picture()).save(name, exif=exif, lossless=True)
    assert (read_image(Path(name)) == picture()).all()


@pytest.mark.parametrize("name", ["a.tif", "a.png", "a.webp"])
def test_a_stack_gives_its_frames(name):
    first, *others = (Image.fromarray(picture(right=n)) for n in range(3))
    first.save(name, save_all=True, append_images=others, lossless=True)
    assert stacks(Path(name)) == [[0, 1, 2]]
    assert np.array_equal(list(read_pages(Path(name), [0, 2])), [picture(), picture(right=2)])


def test_previews_and_thumbnails_are_not_frames():
    full = Image.fromarray(picture())
    full.save("phone.jpg", "MPO", save_all=True, append_images=[full])
    full.save("pyramid.tif", save_all=True, append_images=[full.reduce(2)])
    with tifffile.TiffWriter("thumbnail.tif") as file:
        file.write(picture(6, 8), subfiletype=1)
        file.write(picture())
    for name in ("phone.jpg", "pyramid.tif", "thumbnail.tif"):
        assert (stacks(Path(name)), read_image(Path(name)).shape) == ([], (48, 64, 3))


def test_a_hyperstack_has_a_sequence_per_channel():
    tifffile.imwrite("a.tif", np.zeros((3, 2, 8, 8), np.uint16), imagej=True, metadata={"axes": "TCYX"})
    assert stacks(Path("a.tif")) == [[0, 2, 4], [1, 3, 5]]


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.ppm"])
def test_a_truncated_image_is_refused(name):
    Image.fromarray(picture()).save(name)
    Path(name).write_bytes(Path(name).read_bytes()[:900])
    with refused(f"{name} is damaged"):
        read_image(Path(name))


def test_an_enormous_header_is_refused():
    Path("a.ppm").write_bytes(b"P6\n100000 100000\n255\n")
    with refused("limit"):
        read_image(Path("a.ppm"))


@pytest.mark.parametrize("read", [read_image, read_png, stacks])
@pytest.mark.parametrize("name", ["a.png", "a.webp", "a.tif", "a.jpg"])
def test_an_oversized_image_is_refused_before_it_is_decoded(read, name, monkeypatch):
    Image.fromarray(picture()).save(name)
    monkeypatch.setattr("vection.formats.images.MAX_PIXELS", 48 * 64 - 1)
    monkeypatch.delattr(ImageFile.ImageFile, "load")
    monkeypatch.delattr(cv2, "imdecode")
    with refused("64×48 pixels; the limit"):
        read(Path(name))


@pytest.mark.parametrize("shape", [(300, 300, 300), (40, 40, 2, 40), (0, 8, 8)])
def test_an_arrays_limit_covers_every_axis(shape):
    np.lib.format.open_memmap("a.npy", "w+", np.uint8, shape)
    with refused("the limit"):
        read_npy(Path("a.npy"))


def test_listings_are_in_natural_order_and_without_clutter():
    frames("f", 11, "f{}.PNG")
    for name in (".DS_Store", "._f1.PNG", "Thumbs.db"):
        Path("f", name).touch()
    assert [path.stem for path in files(Path("f"), SUFFIXES)] == [f"f{n}" for n in range(11)]


def test_a_failed_write_leaves_the_old_file_and_nothing_else():
    Path("out").write_text("old")
    with pytest.raises(ZeroDivisionError), atomically(Path("out")) as draft:
        draft.write_text("new")
        raise ZeroDivisionError
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [("out", "old")]


@pytest.mark.parametrize("ink", [0, 128, 255])
@pytest.mark.parametrize(
    ("name", "mode"),
    [("a.png", "RGBA"), ("a.png", "LA"), ("a.webp", "RGBA"), ("a.tif", "RGBA"), ("a.tif", "LA")],
)
def test_a_drawing_shows_against_its_transparent_background(name, mode, ink):
    rgba = np.array([[[ink, ink, ink, 255], [ink, ink, ink, 0]]], np.uint8)
    Image.fromarray(rgba).convert(mode).save(name, lossless=True)
    cv2.imwrite("deep.png", rgba * np.uint16(257))
    for frame in (*read_frames([Path(name)]), *read_frames([Path("deep.png")]), as_rgb(rgba)):
        assert frame.tolist() == [[[ink] * 3, [160] * 3]]


def test_an_unused_alpha_channel_is_ignored():
    assert (as_rgb(np.pad(picture(), [(0, 0), (0, 0), (0, 1)])) == picture()).all()


def test_a_masks_transparent_part_stays_black():
    Image.fromarray(np.array([[[255] * 4, [0] * 4]], np.uint8)).save("mask.png")
    assert read_image(Path("mask.png"))[0, :, 0].tolist() == [255, 0]


def test_a_transparent_border_does_not_set_the_scale_of_measurements():
    rgba = np.pad(np.dstack([ramp(8000, 1)] * 3 + [ramp(65535, 0)]), [(2, 2), (2, 2), (0, 0)])
    assert (as_rgb(rgba)[2:-2, 2:-2, 0] == ramp(0, 1)).all()
