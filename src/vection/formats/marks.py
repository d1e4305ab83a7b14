"""Tagging the images and videos that `vection predict` writes, so that they are never read as input."""

import os
import struct
import zlib
from pathlib import Path

MASK = ".mask.png"
CONFIDENCE = ".confidence.png"
EXTRAS = (MASK, CONFIDENCE)
"""The endings of the pictures that `predict` may write beside a pair's flow."""

_MARK = b"Software\0vection predict"
_MARK_WITHIN_LAST_BYTES = 64
_PNG_END_BYTES = 12
"""The length of the IEND chunk, which must stay last in a PNG file."""


def mark_result(path: Path) -> None:
    """Tag a PNG or MP4 file as vection's output, with metadata that viewers ignore."""
    if path.suffix.lower() == ".png":
        content = path.read_bytes()
        body = b"tEXt" + _MARK
        chunk = struct.pack(">I", len(_MARK)) + body + struct.pack(">I", zlib.crc32(body))
        path.write_bytes(content[:-_PNG_END_BYTES] + chunk + content[-_PNG_END_BYTES:])
    elif path.suffix.lower() == ".mp4":
        with path.open("ab") as file:
            file.write(struct.pack(">I4s", 8 + len(_MARK), b"free") + _MARK)


def is_result(path: Path) -> bool:
    """Tell whether a PNG or MP4 file carries the tag that marks it as vection's own output."""
    if path.suffix.lower() not in (".png", ".mp4") or not path.is_file():
        return False
    with path.open("rb") as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(max(0, size - _MARK_WITHIN_LAST_BYTES))
        return _MARK in file.read()
