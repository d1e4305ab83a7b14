"""Look up the numbers of a calibration by name, whatever the syntax of its files."""

import re
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

import numpy as np

from vection.core.console import VectionError
from vection.formats.images import MAX_PIXELS
from vection.formats.text import plain
from vection.geometry.rig.camera import Size
from vection.geometry.rig.readers.syntax import Entry, read_entries

ROTATION_TOLERANCE = 0.01
"""How far a rotation matrix times its transpose may be from the identity, as rounding leaves it."""


class NamedNumbers:
    """The entries of a calibration's files, by name.

    Names have no case or punctuation. A nested name follows those of its parents, except that a matrix's
    `data` is left out: `cam0: {T_BS: {data: ...}}` is `cam0tbs`.
    """

    def __init__(self, files: Mapping[Path, str]) -> None:
        """Read the entries of calibration files. `files` maps each path to a prefix for entry names."""
        self._entries: dict[str, list[Entry]] = {}
        self._path = next(iter(files))
        for path, prefix in files.items():
            for entry in read_entries(path):
                self._entries.setdefault(prefix + plain(entry.name), []).append(entry)

    def has(self, *names: str) -> bool:
        """Tell whether the calibration's files have an entry for every one of `names`."""
        return self._entries.keys() >= set(names)

    def first(self, names: Iterable[str]) -> str | None:
        """Return the first of `names` for which the calibration's files have an entry, or None."""
        return next(filter(self.has, names), None)

    def where(self, name: str) -> str:
        """Name an entry's file, and its line or key, for an error message."""
        entry = self._entries[name][0]
        return f"{entry.path}, {entry.place}"

    def is_scalar(self, name: str) -> bool:
        """Tell whether an entry holds a single value, which may have a decimal comma."""
        return re.fullmatch(r"[^ ,]+(,\d+)?", " ".join(self._entries[name][0].words)) is not None

    def words(self, name: str) -> list[str]:
        """Return an entry's values as text. It must exist, and any repeats of it must agree."""
        if not self.has(name):
            raise VectionError(f"{self._path} has no entry {name}. Is it complete?")
        first, *repeats = self._entries[name]
        for repeat in repeats:
            if repeat.words != first.words:
                other = repeat.place if repeat.path == first.path else f"{repeat.path}, {repeat.place}"
                raise VectionError(f"{self.where(name)} and {other} give one entry two values. Keep one.")
        return first.words

    def word(self, name: str) -> str:
        """Return an entry's text, in lower case and without spaces."""
        return "".join(self.words(name)).lower()

    def choice(self, name: str, allowed: Collection[str], title: str) -> str:
        """Return an entry's text, which must be one of `allowed`. An error calls the entry `title`."""
        word = self.word(name)
        if word not in allowed:
            raise VectionError(
                f'{self.where(name)}: {title} must be one of {", ".join(allowed)}; not "{word}"'
            )
        return word

    def numbers(self, name: str, shape: tuple[int, ...], meaning: str) -> np.ndarray:
        """Read an entry as an array of finite numbers.

        Args:
            name: of the entry.
            shape: of the array; (-1,) for any count.
            meaning: what the entry must hold, for an error message.
        """
        words = self.words(name)
        # If there are too few words, their commas separate numbers. Otherwise they are decimal commas.
        if shape and words and len(words) < max(2, int(np.prod(shape))):
            words = ",".join(words).split(",")
        try:
            return np.asarray_chkfinite([word.replace(",", ".") for word in words], float).reshape(shape)
        except ValueError:
            raise VectionError(f"{self.where(name)} must hold {meaning}") from None

    def number(self, name: str, meaning: str = "one number", default: float | None = None) -> float:
        """Read an entry as one finite number. Without a `default`, the entry must exist."""
        if default is not None and not self.has(name):
            return float(default)
        return float(self.numbers(name, (), meaning))

    def transform(self, name: str) -> np.ndarray:
        """Read a rigid transform as a 4×4 matrix. The entry may leave out the last row."""
        meaning = "a rigid transform: a 4×4 matrix of a rotation and a translation, row by row"
        rows = self.numbers(name, (-1,), meaning)
        if len(rows) == 12:
            rows = np.append(rows, [0, 0, 0, 1])
        if len(rows) == 16:
            matrix = rows.reshape(4, 4)
            rotation = matrix[:3, :3]
            is_orthogonal = np.allclose(rotation @ rotation.T, np.eye(3), atol=ROTATION_TOLERANCE)
            if is_orthogonal and np.linalg.det(rotation) > 0 and np.allclose(matrix[3], [0, 0, 0, 1]):
                return matrix
        raise VectionError(f"{self.where(name)} must hold {meaning}")

    def size(self, name: str) -> Size | None:
        """Read an entry of a width and a height as (height, width); None if either is 0."""
        return _checked_size(*self.numbers(name, (2,), "the width and height of the images"))

    def size_from_sides(self, prefix: str) -> Size | None:
        """Read the entries PREFIXwidth and PREFIXheight as (height, width); None if either is absent or 0."""
        width, height = (self.number(prefix + side, "a number of pixels", 0) for side in ("width", "height"))
        return _checked_size(width, height)


def _checked_size(width: float, height: float) -> Size | None:
    """Round a size to (height, width), and refuse one that no image may have; None if it is empty."""
    if width * height > MAX_PIXELS:
        raise VectionError(
            f"a calibration for {width:g}×{height:g} pixels is over the limit of {MAX_PIXELS:,}"
        )
    return (round(float(height)), round(float(width))) if min(height, width) >= 1 else None
