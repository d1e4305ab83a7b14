"""Keeping pictures of the worst test samples for the evaluation report, within limits on their size."""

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
    """One test sample as the evaluation report shows it: its name, its scores and its pictures.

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
    """Collects pictures of the test samples with the highest errors, for the evaluation report.

    Of the `total` samples that are scored, it keeps at most `MAX_SAMPLES`.
    """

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
        """Add a scored sample and its RGB `pictures`, then drop the best sample if there are too many.

        The arguments are described by the attributes of `Entry`.
        """
        encoded = {caption: encode(shrink(picture, MAX_SIDE)) for caption, picture in pictures.items()}
        known = {method: float(loss) for method, loss in losses.items() if math.isfinite(loss)}
        entry = Entry(-1 if math.isnan(error) else error, name, figures, encoded, known, dict(scales))
        heapq.heappush(self._worst, entry)
        if len(self._worst) > MAX_SAMPLES:
            heapq.heappop(self._worst)

    def entries(self) -> list[Entry]:
        """List the kept samples, worst first, with pictures shrunk to fit the report's size limit."""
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
