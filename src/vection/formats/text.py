"""Text as people save it."""

import io
import logging
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from vection.core.console import VectionError
from vection.formats.files import require

MAX_BYTES = 2**30
PADDING = " \t\r\n\0\x1a\xa0\u200b\u202a\u202c\u202f\u3000\ufeff"  # Windows copies paths with U+202A.

logging.getLogger("bs4.dammit").setLevel(logging.ERROR)  # It takes an empty file for an undecodable one.


def decode(content: bytes) -> str:
    """The text that Notepad, Excel or a script saved as these bytes."""
    from bs4 import UnicodeDammit  # Slow to import, and predicting a video reads no text.

    return UnicodeDammit(content, user_encodings=["utf-8", "cp1252"]).unicode_markup or ""


def read_text(path: Path, limit: int = MAX_BYTES) -> str:
    if require(path).stat().st_size > limit:
        raise VectionError(f"{path} is larger than the limit of {limit // 2**20} MiB for such a file")
    return decode(path.read_bytes())


def numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    """Each line that is not blank or a comment, without its padding, numbered as an editor does."""
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if (line := line.strip(PADDING)) and not line.startswith(("#", "```")):
            yield number, line


def read_lines(path: Path, limit: int = MAX_BYTES) -> list[tuple[int, str]]:
    """A list's entries and their line numbers, without blank lines, comments, padding or quotes."""
    entries = []
    for number, line in numbered_lines(only_text(path, read_text(path, limit))):
        entry = line.rstrip(",;" + PADDING).strip('"')
        entry = entry[1:-1] if entry[:1] + entry[-1:] in ("''", "“”") else entry
        if entry and not entry.startswith("#"):
            entries.append((number, entry))
    return entries


def only_text(path: Path, text: str) -> str:
    if text[:512].rstrip("\0").count("\0") > 4:
        raise VectionError(f"{path} is not plain text. If it is a workbook, save it as CSV in UTF-8.")
    return text


def plain(name: str) -> str:
    """A name or keyword without case, spaces or punctuation: `Frame 1` is `frame1`."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).casefold())
