from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image

from vection.core.console import VectionError
from vection.formats.images import read_frames, read_pages, read_pixels, stacks, write_pixels

from tests.support import picture, prepared, refused

PATH = Path("a.tif")
NODATA_TAG = 42113


def numbered(*shape):
    """Planes of 8×6 pixels, each filled with its own number."""
    return np.arange(np.prod(shape), dtype=np.uint16).reshape(*shape, 1, 1) * np.ones((6, 8), np.uint16)


def planes(path=PATH):
    return [[int(page[0, 0, 0]) for page in read_pages(path, pages)] for pages in stacks(path)]


@pytest.mark.parametrize(
    ("axes", "shape", "expected"),
    [
        ("TCYX", (3, 2), [[0, 2, 4], [1, 3, 5]]),
        ("CTYX", (2, 3), [[0, 1, 2], [3, 4, 5]]),
        ("ZTYX", (2, 3), [[0, 1, 2], [3, 4, 5]]),
        ("CZYX", (2, 3), [[0, 1, 2], [3, 4, 5]]),
        ("CYX", (2,), []),
    ],
)
def test_an_ome_file_has_a_sequence_for_each_channel_and_slice(axes, shape, expected):
    tifffile.imwrite(PATH, numbered(*shape), ome=True, photometric="minisblack", metadata={"axes": axes})
    assert planes() == expected


def test_each_ome_image_is_a_sequence():
    with tifffile.TiffWriter(PATH, ome=True) as file:
        for position in numbered(2, 2):
            file.write(position, metadata={"axes": "TYX"})
    assert planes() == [[0, 1], [2, 3]]


def test_frames_that_were_appended_one_at_a_time_are_one_sequence():
    for plane, compression in zip(numbered(3), (None, "zlib", None), strict=True):
        tifffile.imwrite(PATH, plane, append=True, compression=compression)
    assert planes() == [[0, 1, 2]]


@pytest.mark.parametrize("byteorder", "<>")
@pytest.mark.parametrize("truncate", [False, True])
def test_an_imagej_stack_may_have_one_directory(truncate, byteorder):
    options = {"imagej": True, "truncate": truncate, "byteorder": byteorder, "metadata": {"axes": "TCYX"}}
    tifffile.imwrite(PATH, numbered(3, 2), **options)
    assert planes() == [[0, 2, 4], [1, 3, 5]]


@pytest.mark.parametrize("options", [{}, {"metadata": None}, {"imagej": True, "truncate": True}])
def test_a_stack_that_is_cut_short_is_refused(options):
    tifffile.imwrite(PATH, np.zeros((6, 48, 64), np.uint8), **options)
    PATH.write_bytes(PATH.read_bytes()[:10_000])
    with refused("a.tif is damaged"):
        stacks(PATH)


@pytest.mark.parametrize("dtype", ["float16", "float64", "uint32", "int64", ">u2"])
def test_any_type_of_number(dtype):
    tifffile.imwrite(PATH, picture()[..., 0].astype(dtype), compression="zlib")
    assert (read_pixels(PATH) == picture()[..., :1]).all()


@pytest.mark.parametrize("planar", ["contig", "separate"])
@pytest.mark.parametrize(("count", "shown"), [(2, [0, 1, 1]), (4, [0, 1, 2]), (9, [0, 1, 2])])
def test_the_first_bands_are_the_colours(count, shown, planar):
    bands = np.random.default_rng(0).integers(0, 4096, (6, 8, count), np.uint16)
    stored = bands if planar == "contig" else bands.transpose(2, 0, 1)
    tifffile.imwrite(PATH, stored, photometric="minisblack", planarconfig=planar)
    assert stacks(PATH) == []
    assert (read_pixels(PATH) == bands[..., shown]).all()


@pytest.mark.parametrize("compression", ["tiff_lzw", "packbits", "tiff_adobe_deflate", "jpeg"])
def test_a_compressed_stack(compression):
    first, second = (Image.fromarray(picture(right=n)) for n in (0, 9))
    first.save(PATH, save_all=True, append_images=[second], compression=compression)
    [pages] = stacks(PATH)
    error = np.abs(np.array(list(read_pages(PATH, pages)), float) - [first, second]).mean()
    assert error <= (10 if compression == "jpeg" else 0)


def test_a_kind_that_cannot_be_decoded_is_named():
    cv2.imwrite(
        "a.tif", np.ones((6, 8, 3), np.float32), [cv2.IMWRITE_TIFF_COMPRESSION, tifffile.COMPRESSION.LZW]
    )
    with refused("3 × float32 a pixel with LZW compression.*Save it with Deflate"):
        read_pixels(PATH)


@pytest.mark.parametrize(
    ("dtype", "nodata", "text"),
    [
        ("float32", -9999, "-9999"),
        ("float32", np.finfo("float32").min, "-3.40282e+38"),
        ("float64", np.finfo("float64").min, "-1.7976931348623157e+308"),
        ("int16", -32768, "-32768"),
        ("uint16", 40000, "40000"),
    ],
)
def test_missing_values_do_not_set_the_scale(dtype, nodata, text):
    ramp = np.arange(256).reshape(16, 16)
    raster = np.pad((1000 + ramp).astype(dtype), [(0, 4), (0, 0)], constant_values=nodata)
    tifffile.imwrite(PATH, raster, extratags=[(NODATA_TAG, "s", 0, text)])
    assert (read_frames([PATH])[0][:16, :, 0] == ramp).all()


def test_missing_values_in_an_lzw_file():
    raster = np.array([[-9999, 0.25]], np.float32)
    Image.fromarray(raster).save(PATH, compression="tiff_lzw", tiffinfo={NODATA_TAG: "-9999"})
    np.testing.assert_array_equal(read_pixels(PATH)[0, :, 0], [np.nan, 0.25])


@pytest.mark.parametrize("channels", [1, 3])
def test_prepared_float_frames_keep_all_channels(channels):
    pixels = picture()[..., :channels] / np.float32(7)
    assert (read_pixels(write_pixels(Path("a"), pixels)) == pixels).all()


def test_an_8_bit_stack_is_prepared():
    tifffile.imwrite(PATH, np.array([picture(right=n)[..., 0] for n in (0, 3)]))
    assert prepared("flow", PATH).load(0)["frame2"].shape == (48, 64, 3)


def test_a_fourth_band_that_was_saved_as_alpha():
    bands = np.random.default_rng(0).integers(0, 1000, (6, 8, 4), np.uint16)
    cv2.imwrite("a.tif", bands, [cv2.IMWRITE_TIFF_COMPRESSION, tifffile.COMPRESSION.LZW])
    assert (read_pixels(PATH) == bands[..., 2::-1]).all()


def test_damage_anywhere_gives_one_clear_error_or_a_picture():
    tifffile.imwrite(PATH, numbered(2), compression="zlib", metadata=None)
    content = PATH.read_bytes()
    messages = []
    for at in range(4, len(content), 3):
        PATH.write_bytes(content[:at] + b"\xff" + content[at + 1 :])
        try:
            planes()
        except VectionError as error:
            messages.append(str(error))
    assert messages
    assert all("a.tif" in message for message in messages)
