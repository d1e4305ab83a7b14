"""Telling whether a video file was cut short, from the length that its container's headers promise.

FFmpeg reads most files that were cut short as if they ended there. Durations cannot settle it, since
sound may outlast the picture and a last frame may be held. The length in bytes is exact.
"""

import struct
from pathlib import Path
from typing import BinaryIO
from uuid import UUID

_MAX_CHUNKS = 1_000_000
"""How many top-level chunks to follow, so that a damaged file cannot keep the search going."""
_TRANSPORT_PACKET_BYTES = (188, 192, 204)
"""The packet lengths of MPEG transport streams: plain, with a timecode, and with error correction."""
_MAX_BOX_BYTES = 2**48
"""A longer MP4 box is no box, but other data that a camera appended."""
_UNKNOWN_RIFF_LENGTH = 2**32 - 1
"""The length in an AVI file that was written to a pipe."""
_MATROSKA_SEGMENT = bytes.fromhex("18538067")
"""The ID of the Matroska element that holds everything else."""
_MATROSKA_SEGMENT_WITHIN_BYTES = 1000
_ASF_FILE_PROPERTIES = UUID("8cabdca1-a947-11cf-8ee4-00c00c205365").bytes_le
"""The ID of the ASF header object that gives the file's length."""
_ASF_LENGTH_AND_FLAGS = struct.Struct("<24xQ40xI")
_ASF_HEADER_WITHIN_BYTES = 2**16
_ASF_BROADCAST_FLAG = 1


def is_cut_short(path: Path, container: str) -> bool:
    """Tell whether a video file is shorter than its headers say; False if they give no length.

    Args:
        container: FFmpeg's name for the file's format, such as `matroska,webm`.
    """
    size = path.stat().st_size
    kind = container.partition(",")[0]
    if kind == "mpegts":  # It has no header, but all of its packets have one length.
        return all(size % packet for packet in _TRANSPORT_PACKET_BYTES)
    readers = {"mov": _mp4_length, "avi": _avi_length, "matroska": _matroska_length, "asf": _asf_length}
    with path.open("rb") as file:
        return kind in readers and readers[kind](file) > size


def _read_at(file: BinaryIO, offset: int, length: int) -> bytes:
    """Read `length` bytes at `offset`, with zeros for any that lie past the end."""
    file.seek(offset)
    return file.read(length).ljust(length, b"\0")


def _mp4_length(file: BinaryIO) -> int:
    """Return the byte offset at which an MP4 or QuickTime file's video data and index should end.

    Other boxes do not count, since cameras append data of their own.
    """
    offset = 0
    end = 0
    for _ in range(_MAX_CHUNKS):
        length, name, long_length = struct.unpack(">I4sQ", _read_at(file, offset, 16))
        if length == 1:  # The box is too long for 32 bits.
            length = long_length
        if not 8 <= length < _MAX_BOX_BYTES:
            break
        offset += length
        if name in (b"mdat", b"moov", b"moof"):
            end = offset
    return end


def _avi_length(file: BinaryIO) -> int:
    """Return the length in bytes that an AVI file promises. It starts a new chunk after each gigabyte."""
    end = 0
    for _ in range(_MAX_CHUNKS):
        name, length = struct.unpack("<4sI", _read_at(file, end, 8))
        if name != b"RIFF" or length == _UNKNOWN_RIFF_LENGTH:
            break
        end += 8 + length
    return end


def _matroska_length(file: BinaryIO) -> int:
    """Return the length in bytes that a Matroska or WebM file promises, or 0 if it was never finalised."""
    head = _read_at(file, 0, _MATROSKA_SEGMENT_WITHIN_BYTES + 24)
    segment = head.find(_MATROSKA_SEGMENT, 0, _MATROSKA_SEGMENT_WITHIN_BYTES)
    if segment < 0:
        return 0
    start = segment + len(_MATROSKA_SEGMENT)
    # The length's leading zeros say how many bytes it has. If all its other bits are 1, it is unknown.
    width = 9 - head[start].bit_length()
    all_ones = 2 ** (7 * width) - 1
    length = int.from_bytes(head[start : start + width], "big") & all_ones
    return 0 if length == all_ones else start + width + length


def _asf_length(file: BinaryIO) -> int:
    """Return the length in bytes that an ASF or WMV file promises, or 0 for a broadcast, which has none."""
    _, found, rest = _read_at(file, 0, _ASF_HEADER_WITHIN_BYTES).partition(_ASF_FILE_PROPERTIES)
    if not found or len(rest) < _ASF_LENGTH_AND_FLAGS.size:
        return 0
    length, flags = _ASF_LENGTH_AND_FLAGS.unpack_from(rest)
    return 0 if flags & _ASF_BROADCAST_FLAG else length
