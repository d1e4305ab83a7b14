"""How long a video file should be, by its container's own headers.

FFmpeg reads most files that were cut short as if they ended there. Durations cannot settle it, since
sound may outlast the picture and a last frame may be held; but the length in bytes is exact.
"""

import struct
from pathlib import Path
from typing import BinaryIO
from uuid import UUID

_MAX_CHUNKS = 1_000_000
_SEGMENT = bytes.fromhex("18538067")  # Matroska's element that holds everything else.
_FILE_PROPERTIES = UUID("8cabdca1-a947-11cf-8ee4-00c00c205365").bytes_le  # ASF's header object.


def is_cut_short(path: Path, container: str) -> bool:
    """`container` is FFmpeg's name for the format. A file that promises no length is taken as whole."""
    size, kind = path.stat().st_size, container.partition(",")[0]
    if kind == "mpegts":  # It has no header, but packets of one length.
        return all(size % packet for packet in (188, 192, 204))
    promised = {"mov": _boxes, "avi": _riff, "matroska": _matroska, "asf": _asf}.get(kind)
    with path.open("rb") as file:
        return promised is not None and promised(file) > size


def _read_at(file: BinaryIO, offset: int, length: int) -> bytes:
    file.seek(offset)
    return file.read(length).ljust(length, b"\0")


def _boxes(file: BinaryIO) -> int:
    """MP4 and QuickTime. Cameras append data of their own, so only the boxes of the film count."""
    offset = end = 0
    for _ in range(_MAX_CHUNKS):
        length, name, large = struct.unpack(">I4sQ", _read_at(file, offset, 16))
        length = large if length == 1 else length
        if not 8 <= length < 2**48:
            break
        offset += length
        end = offset if name in (b"mdat", b"moov", b"moof") else end
    return end


def _riff(file: BinaryIO) -> int:
    """AVI, which goes on in another chunk after each gigabyte."""
    end = 0
    for _ in range(_MAX_CHUNKS):
        name, length = struct.unpack("<4sI", _read_at(file, end, 8))
        if name != b"RIFF" or length == 2**32 - 1:  # The latter was written to a pipe.
            break
        end += 8 + length
    return end


def _matroska(file: BinaryIO) -> int:
    head = _read_at(file, 0, 1024)
    start = head.find(_SEGMENT, 0, 1000) + len(_SEGMENT)
    width = 9 - head[start].bit_length()  # The leading zeros say how many bytes the length has.
    unknown = 2 ** (7 * width) - 1
    length = int.from_bytes(head[start : start + width], "big") & unknown
    return 0 if start < len(_SEGMENT) or length == unknown else start + width + length


def _asf(file: BinaryIO) -> int:
    _, found, rest = _read_at(file, 0, 2**16).partition(_FILE_PROPERTIES)
    if len(rest) < 76 or not found:
        return 0
    length, flags = struct.unpack_from("<24xQ40xI", rest)
    return 0 if flags & 1 else length  # A broadcast does not know its length.
