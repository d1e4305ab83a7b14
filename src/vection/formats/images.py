"""Reading and writing images, stacks of them, and the 16-bit PNG files in which KITTI stores numbers."""

import lzma
import math
import struct
import warnings
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import tifffile
from PIL import ExifTags, Image

from vection.core.console import VectionError
from vection.formats.bit_depth import as_frames, lay_on_background, to_8_bits
from vection.formats.files import require
from vection.formats.tiff import SIGNATURES as TIFF_SIGNATURES
from vection.formats.tiff import Tiff

SUFFIXES = {".png", ".jpg", ".jpeg", ".ppm", ".pgm", ".bmp", ".tif", ".tiff", ".webp"}
MAX_PIXELS = 2**26
"""8192×8192. A larger size in a header is refused, so that a small file cannot exhaust the memory."""
_MAX_SAMPLES = 4 * MAX_PIXELS
"""The limit on pixels times bands in a TIFF page, which may have hundreds of bands."""

ColourAndAlpha = tuple[np.ndarray, np.ndarray | None]
"""An image's [height, width, 1 or 3] colour, and its [height, width] opacity if it has any."""

# Pillow would hand some other formats, such as EPS, to an interpreter.
_FORMATS = ["PNG", "JPEG", "PPM", "BMP", "TIFF", "WEBP", "GIF"]
# What Pillow, tifffile and their codecs raise for a damaged file.
_DAMAGE = (
    OSError,
    SyntaxError,
    ValueError,
    EOFError,
    TypeError,
    LookupError,
    ArithmeticError,
    RuntimeError,
    struct.error,
    zlib.error,
    lzma.LZMAError,
    tifffile.TiffFileError,
)
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
"""What sets an image upright, for each EXIF orientation."""


def check_size(path: Path, height: int, width: int) -> None:
    """Refuse an image whose header gives no pixels or too many, before any memory is spent on it."""
    if min(height, width) < 1 or height * width > MAX_PIXELS:
        raise VectionError(f"{path} claims to be {width}×{height} pixels; the limit is {MAX_PIXELS:,} pixels")


def check_same_size(arrays: Mapping[Any, np.ndarray]) -> None:
    """Refuse images or fields whose heights or widths differ. Each one's key names it in the error."""
    (first, reference), *others = arrays.items()
    for name, array in others:
        if array.shape[:2] != reference.shape[:2]:
            raise VectionError(
                f"{name} is {array.shape[1]}×{array.shape[0]} but {first} is "
                f"{reference.shape[1]}×{reference.shape[0]}. They must be the same size."
            )


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    """Turn whatever an image library raises about a file into one clear error, and hide its warnings."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    except VectionError:
        raise
    except Image.DecompressionBombError:
        raise VectionError(f"{path} claims to be larger than the limit of {MAX_PIXELS:,} pixels") from None
    except Image.UnidentifiedImageError:
        raise VectionError(f"{path} is damaged, or not one of: {', '.join(_FORMATS)}") from None
    except _DAMAGE as error:
        raise VectionError(f"{path} is damaged ({error}). Copy or download it again.") from None


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    """Open an image with Pillow, and check the size in its header without decoding it."""
    with require(path).open("rb") as file:
        with _explained(path):
            image = Image.open(file, formats=_FORMATS)
        check_size(path, image.height, image.width)
        yield image


@contextmanager
def _opened_tiff(path: Path) -> Iterator[Tiff]:
    """Open a TIFF file, and check the size of its first frame without decoding it."""
    with _explained(path):
        file = tifffile.TiffFile(path)
    with file:
        tiff = Tiff(file)
        with _explained(path):
            check_size(path, *tiff.size(tiff.first_page))
        yield tiff


def _is_tiff(path: Path) -> bool:
    """Tell whether a file begins as a TIFF file does, whatever its name."""
    with require(path).open("rb") as file:
        return file.read(4) in TIFF_SIGNATURES


def image_size(path: Path) -> tuple[int, int]:
    """Return the height and width in an image's header, before any EXIF rotation."""
    if _is_tiff(path):
        with _opened_tiff(path) as tiff:
            return tiff.size(tiff.first_page)
    with _opened(path) as image:
        return image.height, image.width


def read_image(path: Path) -> np.ndarray:
    """Read a mask or a single photograph as upright [height, width, 3] RGB uint8, ignoring any alpha."""
    [(colour, _)] = _decoded_pages(path, None)
    return to_8_bits([colour])[0]


def read_frames(paths: Sequence[Path]) -> list[np.ndarray]:
    """Read frames that will be compared, each as upright and opaque [height, width, 3] RGB uint8.

    Frames of over 8 bits share one scale, so that a point is equally bright in each.
    """
    return to_8_bits([read_pixels(path) for path in paths])


def as_rgb(image: np.ndarray) -> np.ndarray:
    """Convert a grey, RGB or RGBA array of 8 or 16 bits to [height, width, 3] uint8."""
    return as_frames([image])[0]


def read_pixels(path: Path) -> np.ndarray:
    """Read a frame, upright and opaque, as [height, width, 1 or 3] uint8, uint16 or float32."""
    [pixels] = read_pages(path, None)
    return pixels


def read_pages(path: Path, pages: Iterable[int] | None) -> Iterator[np.ndarray]:
    """Yield the numbered pages of a multi-frame image file, each upright, opaque and at its own bit depth.

    If `pages` is None, only the first frame is read.
    """
    for colour, alpha in _decoded_pages(path, pages):
        yield colour if alpha is None else lay_on_background(colour, alpha)


def stacks(path: Path) -> list[list[int]]:
    """List the page numbers of each sequence of frames in a file. A single picture has none.

    An animation or a plain TIFF stack is one sequence. An ImageJ hyperstack or an OME-TIFF has one for each
    channel and slice.
    """
    if _is_tiff(path):
        with _opened_tiff(path) as tiff, _explained(path):
            sequences = tiff.sequences()
    else:
        with _opened(path) as image, _explained(path):
            # A phone's JPEG (MPO) holds a preview, a depth map or a gain map after its one frame.
            count = 1 if image.format == "MPO" else getattr(image, "n_frames", 1)
            sequences = [list(range(_first_frame(image), count))]
    return [pages for pages in sequences if len(pages) > 1]


def _first_frame(image: Image.Image) -> int:
    """Return the index of an image's first frame: 1 if an animated PNG starts with a fallback, else 0."""
    return int(bool(image.info.get("default_image")))


def _decoded_pages(path: Path, pages: Iterable[int] | None) -> Iterator[ColourAndAlpha]:
    """Yield the colour and alpha of the numbered pages of an image file, or with None of its first frame."""
    if _is_tiff(path):
        yield from _decoded_tiff_pages(path, pages)
        return
    with _opened(path) as image:
        for page in [_first_frame(image)] if pages is None else pages:
            with _explained(path):
                decoded = _decode(path, image, page)
            yield decoded


def _decoded_tiff_pages(path: Path, pages: Iterable[int] | None) -> Iterator[ColourAndAlpha]:
    """Decode TIFF pages: plain samples with tifffile, and LZW, JPEG, palettes and the like with Pillow."""
    with _opened_tiff(path) as tiff, ExitStack() as stack:
        image = None
        for page in [tiff.first_page] if pages is None else pages:
            with _explained(path):
                if tiff.is_plain(page):
                    colour, alpha = _decode_plain_tiff(path, tiff, page)
                else:
                    image = image or stack.enter_context(_open_tiff_with_pillow(path, tiff, page))
                    colour, alpha = _decode(path, image, page)
                colour = _in_frame_type(tiff.without_nodata(page, colour))
            yield colour, alpha


def _decode_plain_tiff(path: Path, tiff: Tiff, page: int) -> ColourAndAlpha:
    """Decode a TIFF page with tifffile, and turn it upright."""
    height, width = tiff.size(page)
    check_size(path, height, width)
    if height * width * tiff.bands(page) > _MAX_SAMPLES:
        raise VectionError(
            f"{path} has {tiff.bands(page):,} bands of {width}×{height} pixels; the limit is "
            f"{_MAX_SAMPLES:,} values in all. Save the bands that you need in a file of their own."
        )
    colour, alpha = tiff.read(page)
    if colour.dtype == np.uint8 and colour.shape[2] == 1:
        colour = colour.repeat(3, -1)  # 8-bit frames are RGB, whichever library decodes them.
    turn = _TURNS.get(tiff.orientation(page))
    if alpha is not None and alpha.dtype.kind != "u":
        alpha = (alpha > 0).astype(np.uint8) * np.uint8(255)
    return _turned(colour, turn), None if alpha is None else _turned(alpha, turn)


def _open_tiff_with_pillow(path: Path, tiff: Tiff, page: int) -> Image.Image:
    """Open a TIFF file with Pillow, or raise an error that names its sample type and compression."""
    try:
        return Image.open(path, formats=["TIFF"])
    except Image.UnidentifiedImageError:
        raise VectionError(
            f"{path} has {tiff.describe(page)}, a kind of TIFF that vection cannot decode. Save it with "
            "Deflate or no compression, as `gdal_translate -co COMPRESS=DEFLATE IN OUT` does."
        ) from None


def _in_frame_type(values: np.ndarray) -> np.ndarray:
    """Convert pixel values to uint16 if they fit, and otherwise to float32. uint8 stays as it is."""
    if values.dtype in (np.uint8, np.uint16):
        return values
    fits = values.dtype.kind != "f" and values.min() >= 0 and values.max() < 2**16
    return values.astype(np.uint16 if fits else np.float32, copy=False)


def _turned(values: np.ndarray, turn: Image.Transpose | None) -> np.ndarray:
    """Rotate or mirror an image array of any dtype, as Pillow's `Image.transpose` would."""
    if turn is None:
        return values
    height, width = values.shape[:2]
    positions = Image.fromarray(np.arange(height * width, dtype=np.int32).reshape(height, width))
    return values.reshape(height * width, *values.shape[2:])[np.asarray(positions.transpose(turn))]


def _decode(path: Path, image: Any, page: int) -> ColourAndAlpha:
    """Decode one page of an image that Pillow has opened, upright and with all of its bits."""
    image.seek(page)
    check_size(path, image.height, image.width)
    layout: Any = image.tile[0].args if image.tile else ""
    # For a PPM file, the decoder's last argument is the header's maximum value.
    if image.format == "PPM" and image.tile[0].codec_name == "ppm" and layout[-1] > 255:
        return _deep_ppm(path, image), None
    if image.format == "PPM" and image.tile[0].codec_name == "raw" and image.mode == "RGB":
        return _raw_ppm(path, image, "u1"), None  # Pillow would copy the pixels three times.
    image.load()
    turn = _orientation(image)
    upright = image if turn is None else image.transpose(turn)
    if image.mode[0] in "IF":  # Grey, as integers of 16 or 32 bits or as floats.
        return _in_frame_type(np.asarray(upright)[..., None]), None
    alpha = None
    if upright.has_transparency_data:
        upright = upright.convert("RGBA")
        alpha = np.asarray(upright.getchannel("A"))
    rgb = np.asarray(upright.convert("RGB"))
    has_16_bits = ";16" in str(layout)  # Pillow's raw modes for them are named like "RGB;16B".
    return (_deep_colour(path, page, rgb, turn) if has_16_bits else rgb), alpha


def _orientation(image: Image.Image) -> Image.Transpose | None:
    """Return the rotation or flip that sets an image upright by its EXIF tag, ignoring damaged EXIF."""
    try:
        return _TURNS.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    except _DAMAGE:
        return None


def _deep_ppm(path: Path, image: Any) -> np.ndarray:
    """Read a PPM or PGM file of over 8 bits, scaled by its maximum value to fill uint16.

    Pillow would scale it in a Python loop, and keep only 8 bits of colour.
    """
    levels = _raw_ppm(path, image, ">u2") / image.tile[0].args[-1]
    return (levels * 65535).round().clip(0, 65535).astype(np.uint16)


def _raw_ppm(path: Path, image: Any, dtype: str) -> np.ndarray:
    """Read the samples of a binary PPM or PGM file directly, as [height, width, 1 or 3] of `dtype`."""
    shape = (image.height, image.width, len(image.getbands()))
    counts = np.fromfile(path, dtype, math.prod(shape), offset=image.tile[0].offset)
    if counts.size < math.prod(shape):
        raise EOFError("image file is truncated")
    return counts.reshape(shape)


def _deep_colour(path: Path, page: int, top: np.ndarray, turn: Image.Transpose | None) -> np.ndarray:
    """Read all 16 bits of a colour image with OpenCV, since Pillow gives only the upper 8.

    Args:
        top: those upper 8 bits, upright. They are returned instead if OpenCV's result disagrees with them.
        turn: what sets OpenCV's result upright.
    """
    found, pages = cv2.imdecodemulti(np.memmap(path, mode="r"), cv2.IMREAD_UNCHANGED, range=(page, page + 1))
    if not found or pages[0].dtype != np.uint16 or pages[0].ndim != 3:
        return top
    values = _turned(pages[0][..., 2::-1], turn)
    return values if np.array_equal(values >> 8, top) else top


def write_image(path: Path, image: np.ndarray) -> None:
    """Write an 8-bit grey or RGB image in the format of its extension, creating its folder."""
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(image).save(path, quality=95, compress_level=3)


def write_pixels(stem: Path, pixels: np.ndarray) -> Path:
    """Save a frame in a format that keeps its bit depth: 8 bits as JPEG, 16 as PNG, and floats as TIFF.

    Args:
        stem: the file's path, without an extension.
        pixels: [height, width, 1 or 3], as `read_pixels` gives them.

    Returns:
        The file that was written.
    """
    stem.parent.mkdir(parents=True, exist_ok=True)
    path = stem.with_suffix({"uint8": ".jpg", "uint16": ".png", "float32": ".tif"}[pixels.dtype.name])
    if pixels.dtype == np.uint16:
        write_png16(path, pixels)
    elif pixels.dtype == np.float32:
        is_grey = pixels.shape[2] == 1
        tifffile.imwrite(path, pixels[..., 0] if is_grey else pixels, photometric=None if is_grey else "rgb")
    else:
        write_image(path, pixels)
    return path


def shrink(image: np.ndarray, max_side: int | None) -> np.ndarray:
    """Scale an image down until its longer side is at most `max_side` pixels, keeping its proportions."""
    longer = max(image.shape[:2])
    if max_side is None or longer <= max_side:
        return image
    height, width = (max(1, round(side * max_side / longer)) for side in image.shape[:2])
    shrunk = cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)
    return shrunk.reshape(height, width, *image.shape[2:])  # OpenCV drops a channel axis of length 1.


def read_png(path: Path) -> np.ndarray:
    """Read a PNG file's numbers as they are stored, as [height, width] or [height, width, RGB]."""
    with _opened(path) as image, _explained(path):
        image.verify()  # OpenCV would print libpng's complaint and return nothing.
    values = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
    if values is None:
        raise VectionError(f"{path} is damaged. Copy or download it again.")
    return values if values.ndim == 2 else values[..., 2::-1]


def read_png16(path: Path, what: str) -> np.ndarray:
    """Read a PNG file's numbers, refusing an 8-bit file. `what` says what it should hold, such as `flow`."""
    values = read_png(path)
    if values.dtype != np.uint16:
        raise VectionError(
            f"{path} is 8-bit; KITTI {what} is 16-bit. "
            "Is it a colour picture, or was it re-saved by an image editor?"
        )
    return values


def write_png16(path: Path, values: np.ndarray) -> None:
    """Write [height, width] or [height, width, RGB] values as a 16-bit PNG file, rounded and clipped."""
    stored = values.round().clip(0, 65535).astype(np.uint16)
    _, encoded = cv2.imencode(".png", stored if stored.ndim == 2 else stored[..., ::-1])  # OpenCV takes BGR.
    path.write_bytes(encoded.tobytes())
