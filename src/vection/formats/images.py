"""Photographs, and the 16-bit PNG files in which KITTI stores numbers."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image, ImageOps

from vection.console import VectionError
from vection.formats.files import require

SUFFIXES = {".png", ".jpg", ".jpeg", ".ppm", ".pgm", ".bmp", ".tif", ".tiff", ".webp"}
MAX_PIXELS = 2**26

# Pillow would hand some other formats, such as EPS, to an interpreter.
_FORMATS = ["PNG", "JPEG", "PPM", "BMP", "TIFF", "WEBP"]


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
def _opened(path: Path) -> Iterator[Image.Image]:
    with require(path).open("rb") as file:
        try:
            with warnings.catch_warnings(action="ignore"):
                image = Image.open(file, formats=_FORMATS)
            check_size(path, image.height, image.width)
            yield image
        except VectionError:
            raise
        except Image.DecompressionBombError:
            raise VectionError(
                f"{path} claims to be larger than the limit of {MAX_PIXELS:,} pixels"
            ) from None
        except Image.UnidentifiedImageError:
            raise VectionError(f"{path} is damaged, or not one of: {', '.join(_FORMATS)}") from None
        except (OSError, SyntaxError, ValueError) as error:
            raise VectionError(f"{path} is damaged ({error}). Copy or download it again.") from None


def read_image(path: Path) -> np.ndarray:
    """[height, width, 3] RGB uint8, upright, from any depth and colour mode. Alpha is dropped."""
    with _opened(path) as image:
        upright = ImageOps.exif_transpose(image)
        if upright.mode == "F":
            raise VectionError(f"{path} holds floating-point pixels. Save it with 8 or 16 bits.")
        if upright.mode.startswith("I"):  # Pillow's own conversion clips 16-bit grey to white.
            return as_rgb(np.asarray(upright).astype(np.uint16))
        return np.asarray((upright.convert("RGBA") if upright.mode == "P" else upright).convert("RGB"))


def as_rgb(image: np.ndarray) -> np.ndarray:
    """[height, width, 3] uint8, from a grey, RGB or RGBA array of 8 or 16 bits."""
    image = np.asarray(image)
    channels = image[..., None] if image.ndim == 2 else image
    if (
        image.dtype not in (np.uint8, np.uint16)
        or channels.ndim != 3
        or channels.shape[2] not in (1, 3, 4)
        or not image.size
    ):
        raise VectionError(
            f"an image must be a uint8 array of [height, width, 3], not {image.dtype} of {list(image.shape)}"
        )
    if image.dtype == np.uint16:
        channels = (channels >> 8).astype(np.uint8)
    return channels.repeat(3, -1) if channels.shape[2] == 1 else channels[..., :3]


def write_image(path: Path, image: np.ndarray) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(image).save(path, quality=95, compress_level=3)


def shrink(image: np.ndarray, max_side: int | None) -> np.ndarray:
    """Scale down, keeping the shape, until the longer side is at most `max_side`."""
    longer = max(image.shape[:2])
    if max_side is None or longer <= max_side:
        return image
    size = [max(1, round(side * max_side / longer)) for side in image.shape[1::-1]]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)


def read_png(path: Path) -> np.ndarray:
    """A PNG file's numbers as they are stored: [height, width] or [height, width, RGB]."""
    with _opened(path) as image:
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
