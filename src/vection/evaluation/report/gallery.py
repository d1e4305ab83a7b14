"""Pictures of the worst samples, within a fixed budget of memory and of page size."""

import heapq
import io
import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from PIL import Image

from vection.core.tasks import Arrays
from vection.formats.images import shrink

MAX_SAMPLES = 1000
"""The most samples that the page shows."""
BUDGET = 12 * 2**20
"""Bytes of pictures in the page. Base64 adds a third."""
LARGE = 40
"""How many of the worst samples get larger pictures. Together they take a third of the budget."""
SAVED = 20
"""How many of the worst samples also have their pictures saved as files."""
MAX_SIDE = 900
"""The longest side of a picture, in pixels."""


def encode(picture: np.ndarray, quality: int = 88) -> bytes:
    """Compress an RGB picture to the bytes of a JPEG file."""
    buffer = io.BytesIO()
    Image.fromarray(picture).save(buffer, "JPEG", quality=quality, optimize=True)
    return buffer.getvalue()


@dataclass(order=True)
class Entry:
    """One sample of the report.

    Attributes:
        pictures: JPEG files, by caption.
        losses: by how much the model's error exceeds each baseline's.
        scales: for the captions of error maps, what their brightest colour stands for.
    """

    error: float
    name: str
    figures: dict[str, float] = field(compare=False)
    pictures: dict[str, bytes] = field(compare=False)
    losses: dict[str, float] = field(compare=False)
    scales: dict[str, str] = field(compare=False)


class Gallery:
    """Keeps the pictures of the worst `MAX_SAMPLES` of `total` samples, as they are scored."""

    def __init__(self, total: int) -> None:
        self.total = total
        self._worst: list[Entry] = []

    def add(
        self,
        name: str,
        error: float,
        figures: dict[str, float],
        pictures: Arrays,
        losses: Mapping[str, float] = {},
        scales: Mapping[str, str] = {},
    ) -> None:
        """Add a sample with its RGB `pictures`. The arguments are as `Entry`'s attributes."""
        encoded = {caption: encode(shrink(picture, MAX_SIDE)) for caption, picture in pictures.items()}
        known = {method: float(loss) for method, loss in losses.items() if math.isfinite(loss)}
        entry = Entry(-1 if math.isnan(error) else error, name, figures, encoded, known, dict(scales))
        heapq.heappush(self._worst, entry)
        if len(self._worst) > MAX_SAMPLES:
            heapq.heappop(self._worst)

    def entries(self) -> list[Entry]:
        """List the samples, worst first, with their pictures shrunk to fit the page's budget."""
        entries = sorted(self._worst, reverse=True)
        rest = len(entries) - LARGE
        if rest <= 0:
            return [_fitted(entry, BUDGET / len(entries)) for entry in entries]
        large = max(BUDGET / 3 / LARGE, BUDGET / len(entries))
        small = (BUDGET - large * LARGE) / rest
        return [_fitted(entry, large if rank < LARGE else small) for rank, entry in enumerate(entries)]

    def write_pictures(self, folder: Path) -> None:
        """Save the worst samples' pictures as JPEG files in a new `folder`.

        They are named by rank, since a sample's own name may not be a valid file name.
        """
        folder.mkdir()
        for rank, entry in enumerate(heapq.nlargest(SAVED, self._worst), 1):
            for caption, data in entry.pictures.items():
                (folder / f"{rank:02}-{caption.replace(' ', '-')}.jpg").write_bytes(data)


def _fitted(entry: Entry, allowance: float) -> Entry:
    """Shrink a sample's pictures until together they take at most `allowance` bytes."""
    pictures = entry.pictures
    side = float(MAX_SIDE)
    while (excess := sum(map(len, pictures.values())) / allowance) > 1 and side > 8:
        originals = {
            caption: np.asarray(Image.open(io.BytesIO(data))) for caption, data in entry.pictures.items()
        }
        side = min(side, max(max(x.shape[:2]) for x in originals.values())) * min(0.9, excess**-0.5)
        pictures = {caption: encode(shrink(x, math.ceil(side)), 70) for caption, x in originals.items()}
    return replace(entry, pictures=pictures)
