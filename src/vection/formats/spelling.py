"""Finding a file whose name a list spells as another system would."""

import os
import unicodedata
from functools import lru_cache
from pathlib import Path


def listed_path(listing: Path, entry: str) -> Path:
    """A path that a list or table gives relative to itself, with either kind of slash."""
    return as_stored(listing.parent / entry.replace("\\", "/"))


def as_stored(path: Path) -> Path:
    """The path as the disk spells it, if that differs only in case or in how accents are composed.

    Windows and macOS ignore such differences, so lists that were made there have them.
    """
    if os.path.exists(path):
        return path
    found = Path(path.anchor)
    for part in path.relative_to(path.anchor).parts:
        if not os.path.exists(found / part):
            try:
                [part] = _spellings(found.absolute(), found.stat().st_mtime_ns)[_folded(part)]
            except (OSError, KeyError, ValueError):
                return path
        found /= part
    return found


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


@lru_cache(maxsize=32)
def _spellings(folder: Path, modified: int) -> dict[str, list[str]]:
    names: dict[str, list[str]] = {}
    for name in os.listdir(folder):
        names.setdefault(_folded(name), []).append(name)
    return names
