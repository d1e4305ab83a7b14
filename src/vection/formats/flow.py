"""Optical flow files. In memory, flow is [height, width, 2] float32, NaN where unknown."""

import re
import struct
import zipfile
import zlib
from collections.abc import Callable, Collection
from functools import cache, partial
from os import PathLike
from pathlib import Path

import numpy as np

from vection.core.console import VectionError, warn
from vection.formats.arrays import read_floats, read_head, read_npy, read_pfm, write_pfm
from vection.formats.files import atomically, require
from vection.formats.images import MAX_PIXELS, check_same_size, check_size, read_png, read_png16, write_png16

SUFFIXES = (".flo", ".pfm", ".npy", ".png")
"""The kinds of flow file that are both read and written."""
SPRING_NAME = re.compile(r"flow_(?P<direction>FW|BW)_(?P<camera>left|right)_(?P<frame>\d+)\.flo5")
TARTANAIR_NAME = re.compile(r"(?P<first>\d{6})_(?P<second>\d{6})_(?:\w+_)?flow\.(?:npy|png|npz)")

_FLO_HEADER = struct.Struct("<4sii")
_MAX_FLOW_BYTES = 8 * MAX_PIXELS + 2**16  # Two float32 values a pixel, and NumPy's header.
_UNKNOWN = 1e9  # Middlebury's convention: anything larger is not a measurement.


def read_flow(path: str | PathLike[str], png: str | None = None) -> np.ndarray:
    """Read `.flo`, `.pfm`, `.npy`, a 16-bit `.png`, Spring's `.flo5` or TartanAir's `.npz`.

    Args:
        png: whose encoding a PNG file has: `kitti`, or `vkitti` for Virtual KITTI's. By default it is
            KITTI's, with a warning if the file looks like the other. TartanAir 2's files are known by
            their official names and folders.

    Returns:
        [height, width, 2] float32, (right, down) in pixels, NaN where unknown.
    """
    if png not in (None, "kitti", "vkitti"):
        raise VectionError(f'png must be "kitti" or "vkitti", not {png!r}')
    path = Path(path)
    readers: dict[str, Callable[[Path], np.ndarray]] = {
        ".flo": _read_flo,
        ".pfm": _read_pfm,
        ".npy": _read_npy,
        ".png": partial(_read_png, png),
        ".flo5": _read_flo5,
        ".npz": _read_tartanair_npz,
    }
    flow = np.ascontiguousarray(readers[_suffix(path, readers)](path))
    if not -_UNKNOWN <= flow.min() <= flow.max() <= _UNKNOWN:  # Most files have no hole to look for.
        flow[~known(flow)] = np.nan
    return flow


def write_flow(path: str | PathLike[str], flow: np.ndarray) -> None:
    """Write [height, width, 2] flow, NaN where unknown, in the format that the name asks for.

    A `.png` is KITTI's 16-bit encoding, which holds steps of 1/64 px up to ±512 px.
    """
    path, flow = Path(path), as_flow(flow)
    suffix, valid = _suffix(path, SUFFIXES), known(flow)[..., None]
    with atomically(path) as draft:
        if suffix == ".flo":
            header = _FLO_HEADER.pack(b"PIEH", flow.shape[1], flow.shape[0])
            draft.write_bytes(header + np.where(valid, flow, 10 * _UNKNOWN).astype("<f4").tobytes())
        elif suffix == ".pfm":
            write_pfm(draft, np.pad(flow, [(0, 0), (0, 0), (0, 1)]))
        elif suffix == ".npy":
            with draft.open("wb") as file:
                np.save(file, flow)
        else:
            flow = np.where(valid, flow, 0)
            if np.abs(flow).max() > 512:
                warn(f"{path.name}: KITTI's format holds only ±512 px, so larger motion was clipped")
            write_png16(draft, np.dstack([flow * 64 + 32768, valid]))


def read_true_flow(path: Path, invalid: Path | None = None, png: str | None = None) -> np.ndarray:
    """Read a dataset's flow label, with one vector for each pixel of its frame.

    Args:
        invalid: a mask that is not 0 where the flow is unknown: Sintel's PNG, or TartanAir's NumPy file.
        png: as for `read_flow`.
    """
    flow = read_flow(path, None if _is_tartanair_png(path) else png)
    if SPRING_NAME.fullmatch(path.name):
        # Spring has four vectors for each pixel, in the frame's units. Its own loader takes the first.
        flow = np.ascontiguousarray(flow[::2, ::2])
    if invalid:
        mask = read_npy(invalid) if invalid.suffix.lower() == ".npy" else read_png(invalid)
        check_same_size({path: flow, invalid: mask})
        flow[np.atleast_3d(mask).any(-1)] = np.nan
    return flow


def looks_like_vkitti(path: Path) -> bool:
    """Whether a file is a PNG of flow that marks its valid pixels as Virtual KITTI does."""
    is_candidate = path.suffix.lower() == ".png" and not _is_tartanair_png(path)
    return is_candidate and _has_vkitti_marks(_png_channels(path))


def as_flow(flow: np.ndarray) -> np.ndarray:
    flow = np.asarray(flow, np.float32)
    if flow.ndim != 3 or flow.shape[2] != 2 or not flow.size:
        raise VectionError(f"flow must have the shape [height, width, 2], not {list(flow.shape)}")
    return flow


def known(flow: np.ndarray) -> np.ndarray:
    """[height, width] bool."""
    return (np.abs(flow[..., 0]) <= _UNKNOWN) & (np.abs(flow[..., 1]) <= _UNKNOWN)


def _suffix(path: Path, allowed: Collection[str]) -> str:
    if path.suffix.lower() not in allowed:
        raise VectionError(f"{path} is not a flow file: its name must end in {', '.join(allowed)}")
    return path.suffix.lower()


def _read_flo(path: Path) -> np.ndarray:
    head = read_head(path, _FLO_HEADER.size)
    if len(head) < _FLO_HEADER.size or not head.startswith(b"PIEH"):
        raise VectionError(f"{path} is damaged, or not a .flo file: it does not start with PIEH and a size")
    _, width, height = _FLO_HEADER.unpack(head)
    return read_floats(path, len(head), (height, width, 2), "<")


def _read_pfm(path: Path) -> np.ndarray:
    values = read_pfm(path)
    if values.shape[2] != 3:
        raise VectionError(f"{path} has one channel, like disparity; a PFM file of flow has three")
    return values[..., :2]


def _read_npy(path: Path) -> np.ndarray:
    values = read_npy(path)
    if values.ndim != 3 or 2 not in (values.shape[0], values.shape[2]):
        raise VectionError(f"{path} has the shape {list(values.shape)}; flow is [height, width, 2]")
    return values if values.shape[2] == 2 else values.transpose(1, 2, 0)  # PyTorch's order.


def _read_flo5(path: Path) -> np.ndarray:
    """Read Spring's format: an HDF5 file with one dataset, `flow`."""
    import h5py  # The small install lacks it, and must be able to import this module.

    require(path)
    try:
        with h5py.File(path, "r") as file:
            flow = file.get("flow")
            if not isinstance(flow, h5py.Dataset) or flow.dtype.kind != "f" or flow.shape[2:] != (2,):
                raise VectionError(
                    f'{path} has no dataset "flow" of floats with the shape [height, width, 2]'
                )
            check_size(path, *flow.shape[:2])
            return flow[()].astype(np.float32)
    except OSError:
        raise VectionError(f"{path} is damaged, or not an HDF5 file. Copy or download it again.") from None


def _read_tartanair_npz(path: Path) -> np.ndarray:
    """Read the forward flow that TartanAir 2's `customize_flow` writes. It is unknown out of view."""
    try:
        with zipfile.ZipFile(require(path)) as archive:
            flow, in_view = (_read_member(path, archive, name) for name in ("flow_fwd", "fov_mask_fwd"))
        in_view = in_view.reshape(*flow.shape[2:], 1)
        return as_flow(np.where(in_view, flow[0].transpose(1, 2, 0), np.nan))
    except VectionError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, LookupError, ValueError):
        raise VectionError(
            f"{path} is damaged, or not TartanAir's flow, which has flow_fwd of [1, 2, height, width] and "
            "fov_mask_fwd. Save other flow as .npy."
        ) from None


def _read_member(path: Path, archive: zipfile.ZipFile, name: str) -> np.ndarray:
    """Read one array of an `.npz` file, unless it would unpack to more than the largest flow field."""
    if archive.getinfo(f"{name}.npy").file_size > _MAX_FLOW_BYTES:
        raise VectionError(f"{path}: {name} is larger than the limit of {MAX_PIXELS:,} pixels")
    with archive.open(f"{name}.npy") as file:
        return np.lib.format.read_array(file, allow_pickle=False)


def _is_tartanair_png(path: Path) -> bool:
    """Tell whether a file has the name and the folder, such as `flow_lcam_front`, of TartanAir 2's flow."""
    in_its_folder = path.absolute().parent.name.startswith(("flow_lcam_", "flow_rcam_"))
    return in_its_folder and path.suffix == ".png" and bool(TARTANAIR_NAME.fullmatch(path.name))


def _read_png(encoding: str | None, path: Path) -> np.ndarray:
    """Red is x, green is y, and blue is 0 where unknown. The two encodings differ only in scale."""
    values = _png_channels(path)
    height, width = values.shape[:2]
    if encoding is None and _is_tartanair_png(path):
        # KITTI's scale, but blue is x, green is y, and red is a mask that is 0 where the flow is known.
        return np.where(values[..., :1] == 0, (values[..., :0:-1].astype(np.float32) - 32768) / 64, np.nan)
    if encoding == "vkitti":  # The 16 bits span the image's size, in each direction.
        flow = ((values[..., :2] * (2 / 65535) - 1) * (width - 1, height - 1)).astype(np.float32)
    else:
        flow = (values[..., :2].astype(np.float32) - 32768) / 64
    if encoding is None and _has_vkitti_marks(values):
        _warn_of_vkitti(path.absolute().parent)
    return np.where(values[..., 2:] > 0, flow, np.nan)


def _png_channels(path: Path) -> np.ndarray:
    values = read_png16(path, "flow")
    if values.ndim != 3:
        raise VectionError(f"{path} has one channel, like disparity; KITTI flow has three")
    return values


def _has_vkitti_marks(values: np.ndarray) -> bool:
    """A valid pixel's blue is 1 in KITTI's files, and full in Virtual KITTI's."""
    return bool(values[..., 2].max() == 65535)


@cache  # Once for a folder, however often training reads its files.
def _warn_of_vkitti(folder: Path) -> None:
    warn(
        f"the PNG flow in {folder} looks like Virtual KITTI's, but is read as KITTI's, which has another "
        'scale. Read it with vection.read_flow(path, png="vkitti"); to train on it, save that as .flo.'
    )
