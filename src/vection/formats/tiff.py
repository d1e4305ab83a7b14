"""The layout of a TIFF file, as tifffile reads it: which pages are frames, and what their samples are."""

import logging
import math
import struct
from functools import cached_property
from typing import Any

import numpy as np
import tifffile
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, PREDICTOR

SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
"""The first four bytes of a TIFF or BigTIFF file, in either byte order."""

_BUILT_IN_CODECS = (COMPRESSION.NONE, COMPRESSION.ADOBE_DEFLATE, COMPRESSION.DEFLATE, COMPRESSION.LZMA)
"""What tifffile decodes quickly without `imagecodecs`, a package too large for the small install."""
_NODATA_TAG = 42113  # GDAL_NODATA.
_NODATA_TOLERANCE = 1e-5
"""Relative. The tag is text, and may give a value such as -3.40282e+38 with only six digits."""
_ORIENTATION_TAG = 274

# tifffile logs every irregular tag. Damage that matters is raised as one error instead.
logging.getLogger("tifffile").setLevel(logging.CRITICAL)


class Tiff:
    """An open TIFF file, whose pictures are addressed by page number.

    ImageJ writes only one directory for a stack of over 4 GB, and the other frames follow the first without
    headers. They are numbered here as if each were a page.
    """

    def __init__(self, file: tifffile.TiffFile) -> None:
        self._file = file

    @cached_property
    def first_page(self) -> int:
        """The index of the TIFF file's first page that is not a thumbnail or a mask."""
        return next((number for number, page in enumerate(self._file.pages) if _is_frame(page)), 0)

    def size(self, number: int) -> tuple[int, int]:
        """Return a TIFF page's height and width as stored, before any rotation."""
        header = self._header(number)
        return header.imagelength, header.imagewidth

    def bands(self, number: int) -> int:
        """Return the number of channels in a TIFF page."""
        return self._header(number).samplesperpixel

    def orientation(self, number: int) -> int:
        """Return a TIFF page's EXIF orientation, from 1 (upright) to 8."""
        return self._header(number).tags.valueof(_ORIENTATION_TAG, 1)

    def describe(self, number: int) -> str:
        """Describe a TIFF page's format for an error, as in `4 × uint16 a pixel with LZW compression`."""
        header = self._header(number)
        codec = getattr(header.compression, "name", header.compression)
        return f"{header.samplesperpixel} × {header.dtype} a pixel with {codec} compression"

    def is_plain(self, number: int) -> bool:
        """Tell whether tifffile alone can decode a TIFF page: whole-byte grey or RGB, a built-in codec."""
        header = self._header(number)
        return (
            header.compression in _BUILT_IN_CODECS
            and header.predictor in (PREDICTOR.NONE, PREDICTOR.HORIZONTAL)
            and header.photometric in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB)
            and header.dtype is not None
            and header.dtype.kind in "uif"
            and header.bitspersample == 8 * header.dtype.itemsize
        )

    def read(self, number: int) -> tuple[np.ndarray, np.ndarray | None]:
        """Decode a TIFF page with tifffile. The page must have passed `is_plain`.

        Returns:
            Its colour as [height, width, 1 or 3] in the file's own type, and its [height, width] alpha or
            None. Of several bands, the first three are red, green and blue; of two, the second is both green
            and blue.
        """
        header = self._header(number)
        if self._is_headerless(number):
            dtype = self._file.byteorder + header.dtype.char
            offset = header.dataoffsets[0] + number * header.nbytes
            samples = self._file.filehandle.read_array(dtype, header.size, offset).reshape(header.shaped)
        else:
            samples = self._file.pages[number].asarray(squeeze=False, maxworkers=1)
        # The axes are (separate bands, depth, height, width, interleaved bands). One band axis has length 1.
        samples = samples[0, 0] if len(samples) == 1 else np.moveaxis(samples[:, 0, :, :, 0], 0, -1)

        alpha = None
        if header.extrasamples and header.extrasamples[-1] != EXTRASAMPLE.UNSPECIFIED:
            alpha = samples[..., -1]
            samples = samples[..., :-1]
        return (samples[..., [0, 1, 1]] if samples.shape[2] == 2 else samples[..., :3]), alpha

    def without_nodata(self, number: int, values: np.ndarray) -> np.ndarray:
        """Blank the pixels that a GeoTIFF marks as missing, so that they do not set the scale to 8 bits.

        They become 0 in 16-bit unsigned images, and NaN in deeper or signed ones. 8 bits are never scaled.
        """
        text = self._header(number).tags.valueof(_NODATA_TAG)
        if not text or values.dtype == np.uint8:
            return values
        tolerance = _NODATA_TOLERANCE if values.dtype.kind == "f" else 0
        missing = np.isclose(values, np.float64(text.replace(",", ".")), rtol=tolerance, atol=0)
        return np.where(missing, np.uint16(0) if values.dtype == np.uint16 else np.nan, values)

    def sequences(self) -> list[list[int]]:
        """List a TIFF file's page numbers as time sequences: one for each channel, slice and OME image."""
        self._check_complete()
        size = self.size(self.first_page)
        series: list[Any] = [one for one in self._file.series if _is_frame(one.keyframe)]
        if self._file.is_ome and any(len(one) > 1 for one in series):
            return [pages for one in series for pages in self._sequences_in(one)]
        series = [one for one in series if (one.keyframe.imagelength, one.keyframe.imagewidth) == size]
        if len(series) == 1:
            return self._sequences_in(series[0])
        # A program that appends frames as they come makes a series of each, or of each batch.
        return [sorted(page.index for one in series for page in one if self._is_own(page))]

    def _sequences_in(self, series: Any) -> list[list[int]]:
        """Split the page numbers of one TIFF series into time sequences, one for each channel or slice.

        Time is the series' T axis, or else its first axis that is not channels.
        """
        count = series.size // series.keyframe.size
        if series.is_truncated:
            numbers = np.arange(count)
        else:
            numbers = np.array([page.index if self._is_own(page) else -1 for page in series])
        # The axes that count pages come first, before those within a page.
        rank = next(n for n in range(series.ndim + 1) if math.prod(series.shape[:n]) >= count)
        axes = series.axes[:rank]
        time_axes = "T" if "T" in axes else axes.replace("C", "")
        if not time_axes:
            return []
        grid = np.moveaxis(numbers.reshape(series.shape[:rank]), axes.index(time_axes[0]), -1)
        return [pages[pages >= 0].tolist() for pages in grid.reshape(-1, grid.shape[-1])]

    def _check_complete(self) -> None:
        """Raise EOFError if the file ends early. tifffile would list only the frames that are there."""
        handle = self._file.filehandle
        handle.seek(self._file.pages.next_page_offset or 0)
        [next_page] = struct.unpack(self._file.tiff.offsetformat, handle.read(self._file.tiff.offsetsize))
        promised = (self._file.imagej_metadata or {}).get("images", 1)
        found = sum(one.size // one.keyframe.size for one in self._file.series) if promised > 1 else 1
        if next_page >= handle.size or found < promised:
            raise EOFError("it ends before its last frame")

    def _is_own(self, page: Any) -> bool:
        """Tell whether a TIFF page is stored in this file. An OME-TIFF may lack pages, or span files."""
        return page is not None and page.parent is self._file and not page.is_subifd

    def _is_headerless(self, number: int) -> bool:
        """Tell whether a TIFF frame has no header of its own, as in ImageJ's stacks of over 4 GB."""
        return number > 0 and not self._file.pages.is_multipage

    def _header(self, number: int) -> Any:
        """Return the TIFF page whose tags describe the frame with this number."""
        return self._file.pages[0 if self._is_headerless(number) else number].keyframe


def _is_frame(page: Any) -> bool:
    """Tell whether a TIFF page is a real frame, and not a thumbnail, a pyramid level or a mask."""
    return not (page.keyframe.is_reduced or page.keyframe.is_mask)
