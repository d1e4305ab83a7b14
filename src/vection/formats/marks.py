"""A mark in the pictures and videos that `predict` writes, so that they are never taken for footage."""

import os
import struct
import zlib
from pathlib import Path

MASK, CONFIDENCE = EXTRAS = ".mask.png", ".confidence.png"
"""The endings of the pictures that it may write beside a pair's flow."""
_MARK = b"Software\0vection predict"
_PNG_END = 12  # The length of the IEND chunk.


def mark_result(path: Path) -> None:
    """Add a text chunk to a PNG file, or a free box to an MP4 file. Viewers and players skip both."""
    if path.suffix.lower() == ".png":
        chunk, data = b"tEXt" + _MARK, path.read_bytes()
        framed = struct.pack(">I", len(_MARK)) + chunk + struct.pack(">I", zlib.crc32(chunk))
        path.write_bytes(data[:-_PNG_END] + framed + data[-_PNG_END:])
    elif path.suffix.lower() == ".mp4":
        with path.open("ab") as file:
            file.write(struct.pack(">I4s", 8 + len(_MARK), b"free") + _MARK)


def is_result(path: Path) -> bool:
    if path.suffix.lower() not in (".png", ".mp4") or not path.is_file():
        return False
    with path.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - 64))
        return _MARK in file.read()
