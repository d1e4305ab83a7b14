"""Point clouds, as binary PLY."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from vection.formats.files import atomically


def write_ply(path: Path, columns: Mapping[str, np.ndarray]) -> None:
    """Each column is one property of every point: uint8, or else stored as float32."""
    kinds = {
        name: ("uchar", "u1") if x.dtype == np.uint8 else ("float", "<f4") for name, x in columns.items()
    }
    points = np.rec.fromarrays(list(columns.values()), [(name, kind[1]) for name, kind in kinds.items()])
    header = ["ply", "format binary_little_endian 1.0", f"element vertex {len(points)}"]
    header += [f"property {kind[0]} {name}" for name, kind in kinds.items()]
    with atomically(path) as draft:
        draft.write_bytes("\n".join([*header, "end_header\n"]).encode() + points.tobytes())
