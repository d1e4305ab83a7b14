from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from vection.formats.files import atomically, files
from vection.formats.images import SUFFIXES, read_image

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


def test_exif_rotation_is_applied():
    exif = Image.Exif()
    exif[0x0112] = 6  # To be turned a quarter clockwise.
    Image.fromarray(picture()).save("a.png", exif=exif)
    assert (read_image(Path("a.png")) == np.rot90(picture(), -1)).all()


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
