"""Finding the file that a list names, even if the list was written on Windows or macOS."""

import os
import unicodedata
from functools import lru_cache
from pathlib import Path


def listed_path(listing: Path, entry: str) -> Path:
    """Resolve a path that is written in a list or table file, relative to that file, with either slash."""
    return as_stored(listing.parent / entry.replace("\\", "/"))


def as_stored(path: Path) -> Path:
    """Return a path as the disk spells it, if the two differ only in case or in how accents are encoded.

    Windows and macOS ignore such differences, so lists that were made there have them. The path is
    returned unchanged if no file fits, or if several do.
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
    """Return a name in a form that ignores case, and how accents are encoded."""
    return unicodedata.normalize("NFC", name).casefold()


@lru_cache(maxsize=32)
def _spellings(folder: Path, modified: int) -> dict[str, list[str]]:
    """Group the file names in a folder by a form that ignores case and how accents are encoded.

    Args:
        modified: the folder's modification time. It only keeps the cache from going stale.
    """
    names: dict[str, list[str]] = {}
    for name in os.listdir(folder):
        names.setdefault(_folded(name), []).append(name)
    return names
