"""Photographs, stacks of them, and the 16-bit PNG files in which KITTI stores numbers."""

import math
import re
import struct
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageSequence

from vection.core.console import VectionError
from vection.formats.bit_depth import as_frames, to_8_bits
from vection.formats.files import require

SUFFIXES = {".png", ".jpg", ".jpeg", ".ppm", ".pgm", ".bmp", ".tif", ".tiff", ".webp"}
MAX_PIXELS = 2**26

# Pillow would hand some other formats, such as EPS, to an interpreter.
_FORMATS = ["PNG", "JPEG", "PPM", "BMP", "TIFF", "WEBP", "GIF"]
_DAMAGE = (OSError, SyntaxError, ValueError, EOFError, TypeError, LookupError, struct.error)
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
"""By EXIF orientation."""


def check_size(path: Path, height: int, width: int) -> None:
    """Refuse a header's claim before any memory is spent on it."""
    if min(height, width) < 1 or height * width > MAX_PIXELS:
        raise VectionError(f"{path} claims to be {width}×{height} pixels; the limit is {MAX_PIXELS:,} pixels")


def check_same_size(arrays: Mapping[Any, np.ndarray]) -> None:
    """Refuse images or fields, given by name, whose heights or widths differ."""
    (first, reference), *others = arrays.items()
    for name, array in others:
        if array.shape[:2] != reference.shape[:2]:
            raise VectionError(
                f"{name} is {array.shape[1]}×{array.shape[0]} but {first} is "
                f"{reference.shape[1]}×{reference.shape[0]}. They must be the same size."
            )


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    """Turn whatever Pillow raises about a file into one error, and silence its warnings."""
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
    """An image of which only the header has been read."""
    with require(path).open("rb") as file:
        with _explained(path):
            image = Image.open(file, formats=_FORMATS)
        check_size(path, image.height, image.width)
        yield image


def image_size(path: Path) -> tuple[int, int]:
    """The height and width in the header, before any EXIF rotation."""
    with _opened(path) as image:
        return image.height, image.width


def read_image(path: Path) -> np.ndarray:
    """[height, width, 3] RGB uint8, upright, from any depth and colour mode. Alpha is dropped."""
    return read_frames([path])[0]


def read_frames(paths: Sequence[Path]) -> list[np.ndarray]:
    """`read_image` for images that will be compared: those of over 8 bits share one scale."""
    return to_8_bits([read_pixels(path) for path in paths])


def as_rgb(image: np.ndarray) -> np.ndarray:
    """[height, width, 3] uint8, from a grey, RGB or RGBA array of 8 or 16 bits."""
    return as_frames([image])[0]


def read_pixels(path: Path) -> np.ndarray:
    """An upright image at its own depth: [height, width, 1 or 3]; uint8, uint16 or float32."""
    with _opened(path) as image, _explained(path):
        return _decode(path, image, next(_pages(image), 0))


def read_pages(path: Path, pages: Iterable[int]) -> Iterator[np.ndarray]:
    """`read_pixels` for some of the pages that `stacks` lists."""
    with _opened(path) as image:
        for page in pages:
            with _explained(path):
                pixels = _decode(path, image, page)
            yield pixels


def stacks(path: Path) -> list[list[int]]:
    """The pages of each sequence of frames in a file; none for a single picture.

    A TIFF stack or an animation is one sequence. An ImageJ hyperstack has one per channel and slice.
    """
    with _opened(path) as image, _explained(path):
        about = str(getattr(image, "tag_v2", {}).get(ExifTags.Base.ImageDescription, ""))
        pages = list(_pages(image))
    axes = dict(re.findall(r"^(\w+)=([1-9]\d{0,8})$", about, re.M)) if about.startswith("ImageJ") else {}
    planes = int(axes.get("channels", 1)) * (int(axes.get("slices", 1)) if "frames" in axes else 1)
    return [pages[plane::planes] for plane in range(planes)] if len(pages) >= 2 * planes else []


def _pages(image: Any) -> Iterator[int]:
    """The pages that are frames, as opposed to previews, thumbnails and levels of a pyramid."""
    if image.format == "MPO":  # A phone's JPEG, with a preview, a depth map or a gain map.
        yield 0
    elif image.format == "TIFF":
        size = None
        for page, frame in enumerate(ImageSequence.Iterator(image)):
            auxiliary = image.tag_v2.get(ExifTags.Base.NewSubfileType, 0) & 0b101  # Reduced, or a mask.
            if not auxiliary and frame.size == (size := size or frame.size):
                yield page
    else:  # An animated PNG may begin with a picture for viewers that cannot play it.
        yield from range(bool(image.info.get("default_image")), getattr(image, "n_frames", 1))


def _decode(path: Path, image: Any, page: int) -> np.ndarray:
    image.seek(page)
    check_size(path, image.height, image.width)
    layout: Any = image.tile[0].args if image.tile else ""
    if image.format == "PPM" and image.tile[0].codec_name == "ppm" and layout[-1] > 255:
        return _deep_ppm(path, image)
    if image.format == "PPM" and image.tile[0].codec_name == "raw" and image.mode == "RGB":
        return _raw_ppm(path, image, "u1")  # Pillow would copy the pixels three times.
    image.load()
    turn = _orientation(image)
    upright = image if turn is None else image.transpose(turn)
    if image.mode[0] in "IF":
        grey = np.asarray(upright)[..., None]
        fits = image.mode != "F" and grey.min() >= 0 and grey.max() < 2**16
        return grey.astype(np.uint16 if fits else np.float32)
    rgb = np.asarray((upright.convert("RGBA") if upright.mode == "P" else upright).convert("RGB"))
    return _deep_colour(path, page, rgb, turn) if ";16" in str(layout) else rgb


def _orientation(image: Image.Image) -> Image.Transpose | None:
    """What turns a loaded image upright. As in a viewer, damaged EXIF does not spoil the picture."""
    try:
        return _TURNS.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    except _DAMAGE:
        return None


def _deep_ppm(path: Path, image: Any) -> np.ndarray:
    """Pillow scales such a file by its maxval in a Python loop, and keeps only 8 bits of colour."""
    levels = _raw_ppm(path, image, ">u2") / image.tile[0].args[-1]
    return (levels * 65535).round().clip(0, 65535).astype(np.uint16)


def _raw_ppm(path: Path, image: Any, dtype: str) -> np.ndarray:
    shape = (image.height, image.width, len(image.getbands()))
    counts = np.fromfile(path, dtype, math.prod(shape), offset=image.tile[0].offset)
    if counts.size < math.prod(shape):
        raise EOFError("image file is truncated")
    return counts.reshape(shape)


def _deep_colour(path: Path, page: int, top: np.ndarray, turn: Image.Transpose | None) -> np.ndarray:
    """All 16 bits of a colour image. Pillow gives only `top`, the upper 8; OpenCV has the rest."""
    found, pages = cv2.imdecodemulti(np.memmap(path, mode="r"), cv2.IMREAD_UNCHANGED, range=(page, page + 1))
    if not found or pages[0].dtype != np.uint16 or pages[0].ndim != 3:
        return top
    values = pages[0][..., 2::-1]
    if turn is not None:
        values = np.dstack([np.asarray(Image.fromarray(values[..., n]).transpose(turn)) for n in range(3)])
    return values if np.array_equal(values >> 8, top) else top


def write_image(path: Path, image: np.ndarray) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(image).save(path, quality=95, compress_level=3)


def write_pixels(stem: Path, pixels: np.ndarray) -> Path:
    """Store what `read_pixels` gives, at its depth. Returns the file, whose extension depends on that."""
    stem.parent.mkdir(parents=True, exist_ok=True)
    path = stem.with_suffix({"uint8": ".jpg", "uint16": ".png", "float32": ".tif"}[pixels.dtype.name])
    if pixels.dtype == np.uint16:
        write_png16(path, pixels)
    elif pixels.dtype == np.float32:
        Image.fromarray(pixels[..., 0]).save(path)
    else:
        write_image(path, pixels)
    return path


def shrink(image: np.ndarray, max_side: int | None) -> np.ndarray:
    """Scale down, keeping the shape, until the longer side is at most `max_side`."""
    longer = max(image.shape[:2])
    if max_side is None or longer <= max_side:
        return image
    size = [max(1, round(side * max_side / longer)) for side in image.shape[1::-1]]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA).reshape(*size[::-1], *image.shape[2:])


def read_png(path: Path) -> np.ndarray:
    """A PNG file's numbers as they are stored: [height, width] or [height, width, RGB]."""
    with _opened(path) as image, _explained(path):
        image.verify()  # OpenCV would print libpng's complaint and return nothing.
    values = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
    if values is None:
        raise VectionError(f"{path} is damaged. Copy or download it again.")
    return values if values.ndim == 2 else values[..., 2::-1]


def read_png16(path: Path, what: str) -> np.ndarray:
    values = read_png(path)
    if values.dtype != np.uint16:
        raise VectionError(
            f"{path} is 8-bit; KITTI {what} is 16-bit. "
            "Is it a colour picture, or was it re-saved by an image editor?"
        )
    return values


def write_png16(path: Path, values: np.ndarray) -> None:
    stored = values.round().clip(0, 65535).astype(np.uint16)
    path.write_bytes(cv2.imencode(".png", stored if stored.ndim == 2 else stored[..., ::-1])[1].tobytes())
