"""Write point clouds as binary PLY files."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from vection.formats.files import atomically


def write_ply(path: Path, columns: Mapping[str, np.ndarray]) -> None:
    """Write a point cloud whose properties, such as `x` and `red`, are given as one 1-D array each.

    A column of uint8 is stored as such, and any other as float32.
    """
    properties = []
    fields = []
    for name, values in columns.items():
        is_byte = values.dtype == np.uint8
        properties.append(f"property {'uchar' if is_byte else 'float'} {name}")
        fields.append((name, "u1" if is_byte else "<f4"))
    points = np.rec.fromarrays(list(columns.values()), fields)
    header = ["ply", "format binary_little_endian 1.0", f"element vertex {len(points)}", *properties]
    with atomically(path) as draft:
        draft.write_bytes("\n".join([*header, "end_header\n"]).encode() + points.tobytes())
