"""Reading text files in the encodings, and with the stray characters, that people save them with."""

import io
import logging
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from vection.core.console import VectionError
from vection.formats.files import require

MAX_BYTES = 2**30
PADDING = " \t\r\n\0\x1a\xa0\u200b\u202a\u202c\u202f\u3000\ufeff"
"""Blank and invisible characters to strip from an entry. Windows copies paths with U+202A, for example."""
_SNIFFED_CHARACTERS = 512
_MAX_NULS = 4
"""With more NUL characters than this near its start, a file is binary."""

# Beautiful Soup would log that an empty file cannot be decoded.
logging.getLogger("bs4.dammit").setLevel(logging.ERROR)


def decode(content: bytes) -> str:
    """Decode the bytes of a text file, whether Notepad, Excel or a script saved it."""
    from bs4 import UnicodeDammit  # It is slow to import, and predicting a video reads no text.

    return UnicodeDammit(content, user_encodings=["utf-8", "cp1252"]).unicode_markup or ""


def read_text(path: Path, limit: int = MAX_BYTES) -> str:
    """Read a text file in any common encoding, refusing one of over `limit` bytes."""
    if require(path).stat().st_size > limit:
        raise VectionError(f"{path} is larger than the limit of {limit // 2**20} MiB for such a file")
    return decode(path.read_bytes())


def numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    """Yield each line that is not blank or a comment, stripped, after its number in an editor."""
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        stripped = line.strip(PADDING)
        if stripped and not stripped.startswith(("#", "```")):
            yield number, stripped


def read_lines(path: Path, limit: int = MAX_BYTES) -> list[tuple[int, str]]:
    """Read a list with one entry on each line, without blank lines, comments, padding or quotes.

    Returns:
        Each entry, after its line number.
    """
    entries = []
    for number, line in numbered_lines(only_text(path, read_text(path, limit))):
        entry = line.rstrip(",;" + PADDING).strip('"')
        if entry[:1] + entry[-1:] in ("''", "“”"):
            entry = entry[1:-1]
        if entry and not entry.startswith("#"):
            entries.append((number, entry))
    return entries


def only_text(path: Path, text: str) -> str:
    """Return the `text` that was read from a file, or raise an error if the file is really binary."""
    if text[:_SNIFFED_CHARACTERS].rstrip("\0").count("\0") > _MAX_NULS:
        raise VectionError(f"{path} is not plain text. If it is a workbook, save it as CSV in UTF-8.")
    return text


def plain(name: str) -> str:
    """Reduce a name to lower-case letters and digits for comparing: `Frame 1` becomes `frame1`."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).casefold())
