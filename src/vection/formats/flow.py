"""Reading and writing optical flow files.

In memory, flow is [height, width, 2] float32: (right, down) in pixels, and NaN where it is unknown.
"""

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
# The official names of these two datasets' flow files.
SPRING_NAME = re.compile(r"flow_(?P<direction>FW|BW)_(?P<camera>left|right)_(?P<frame>\d+)\.flo5")
TARTANAIR_NAME = re.compile(r"(?P<first>\d{6})_(?P<second>\d{6})_(?:\w+_)?flow\.(?:npy|png|npz)")

_FLO_HEADER = struct.Struct("<4sii")
_MAX_FLOW_BYTES = 8 * MAX_PIXELS + 2**16  # Two float32 values a pixel, and NumPy's header.
_UNKNOWN_ABOVE = 1e9
"""In pixels. By Middlebury's convention, anything larger is not a measurement."""
_PNG_STEPS_PER_PX = 64
_PNG_ZERO = 32768
"""KITTI and TartanAir 2 store flow in a PNG file as 64 × pixels + 32768."""
_PNG_MAX_PX = _PNG_ZERO // _PNG_STEPS_PER_PX


def read_flow(path: str | PathLike[str], png: str | None = None) -> np.ndarray:
    """Read optical flow from a `.flo`, `.pfm`, `.npy`, 16-bit `.png`, `.flo5` or TartanAir `.npz` file.

    Args:
        path: the file. Its extension decides how it is read.
        png: whose encoding a PNG file has: `kitti`, or `vkitti` for Virtual KITTI's. By default it is
            KITTI's, with a warning if the file looks like the other. TartanAir 2's files are recognised by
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
    # Most files have no unknown pixel, and two reductions are quicker than building a mask.
    if not -_UNKNOWN_ABOVE <= flow.min() <= flow.max() <= _UNKNOWN_ABOVE:
        flow[~known(flow)] = np.nan
    return flow


def write_flow(path: str | PathLike[str], flow: np.ndarray) -> None:
    """Write optical flow to a `.flo`, `.pfm`, `.npy` or `.png` file.

    Args:
        path: the file. A `.png` has KITTI's 16-bit encoding, which holds steps of 1/64 px up to ±512 px.
        flow: [height, width, 2], (right, down) in pixels, NaN where unknown.
    """
    path = Path(path)
    flow = as_flow(flow)
    suffix = _suffix(path, SUFFIXES)
    valid = known(flow)[..., None]
    with atomically(path) as draft:
        if suffix == ".flo":
            header = _FLO_HEADER.pack(b"PIEH", flow.shape[1], flow.shape[0])
            draft.write_bytes(header + np.where(valid, flow, 10 * _UNKNOWN_ABOVE).astype("<f4").tobytes())
        elif suffix == ".pfm":
            write_pfm(draft, np.pad(flow, [(0, 0), (0, 0), (0, 1)]))
        elif suffix == ".npy":
            with draft.open("wb") as file:
                np.save(file, flow)
        else:
            flow = np.where(valid, flow, 0)
            if np.abs(flow).max() > _PNG_MAX_PX:
                warn(f"{path.name}: KITTI's format holds only ±512 px, so larger motion was clipped")
            write_png16(draft, np.dstack([flow * _PNG_STEPS_PER_PX + _PNG_ZERO, valid]))


def read_true_flow(path: Path, invalid: Path | None = None, png: str | None = None) -> np.ndarray:
    """Read a dataset's ground-truth flow, with one vector for each pixel of its frame.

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
    """Tell whether a file is a PNG of flow that marks its valid pixels as Virtual KITTI does."""
    is_candidate = path.suffix.lower() == ".png" and not _is_tartanair_png(path)
    return is_candidate and _has_vkitti_marks(_png_channels(path))


def as_flow(flow: np.ndarray) -> np.ndarray:
    """Return a caller's array as float32, after checking that its shape is [height, width, 2]."""
    flow = np.asarray(flow, np.float32)
    if flow.ndim != 3 or flow.shape[2] != 2 or not flow.size:
        raise VectionError(f"flow must have the shape [height, width, 2], not {list(flow.shape)}")
    return flow


def known(flow: np.ndarray) -> np.ndarray:
    """Return a [height, width] mask of the pixels whose flow is known: neither NaN nor over 1e9."""
    return (np.abs(flow[..., 0]) <= _UNKNOWN_ABOVE) & (np.abs(flow[..., 1]) <= _UNKNOWN_ABOVE)


def _suffix(path: Path, allowed: Collection[str]) -> str:
    """Return a flow file's extension in lower case, refusing any that is not `allowed`."""
    if path.suffix.lower() not in allowed:
        raise VectionError(f"{path} is not a flow file: its name must end in {', '.join(allowed)}")
    return path.suffix.lower()


def _read_flo(path: Path) -> np.ndarray:
    """Read Middlebury's `.flo` format: a tag, the width and height, and then float32 vectors."""
    head = read_head(path, _FLO_HEADER.size)
    if len(head) < _FLO_HEADER.size or not head.startswith(b"PIEH"):
        raise VectionError(f"{path} is damaged, or not a .flo file: it does not start with PIEH and a size")
    _, width, height = _FLO_HEADER.unpack(head)
    return read_floats(path, len(head), (height, width, 2), "<")


def _read_pfm(path: Path) -> np.ndarray:
    """Read flow from a three-channel PFM file, as FlyingThings3D has it. The third channel is unused."""
    values = read_pfm(path)
    if values.shape[2] != 3:
        raise VectionError(f"{path} has one channel, like disparity; a PFM file of flow has three")
    return values[..., :2]


def _read_npy(path: Path) -> np.ndarray:
    """Read flow from a NumPy file, with its two channels last or first."""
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
    """Read one array of an `.npz` file, refusing one that would unpack to more than the size limit."""
    if archive.getinfo(f"{name}.npy").file_size > _MAX_FLOW_BYTES:
        raise VectionError(f"{path}: {name} is larger than the limit of {MAX_PIXELS:,} pixels")
    with archive.open(f"{name}.npy") as file:
        return np.lib.format.read_array(file, allow_pickle=False)


def _is_tartanair_png(path: Path) -> bool:
    """Tell whether a file is TartanAir 2's flow PNG, by its name and a folder such as `flow_lcam_front`."""
    in_its_folder = path.absolute().parent.name.startswith(("flow_lcam_", "flow_rcam_"))
    return in_its_folder and path.suffix == ".png" and bool(TARTANAIR_NAME.fullmatch(path.name))


def _read_png(encoding: str | None, path: Path) -> np.ndarray:
    """Read flow from a 16-bit PNG file in KITTI's, Virtual KITTI's or TartanAir 2's encoding.

    In the first two, red is x, green is y, and blue is 0 where the flow is unknown.
    """
    values = _png_channels(path)
    height, width = values.shape[:2]
    if encoding is None and _is_tartanair_png(path):
        # KITTI's scale, but blue is x, green is y, and red is a mask that is 0 where the flow is known.
        return np.where(values[..., :1] == 0, _decode_kitti_scale(values[..., [2, 1]]), np.nan)
    if encoding == "vkitti":  # The 16 bits span the image's size, in each direction.
        flow = ((values[..., :2] * (2 / 65535) - 1) * (width - 1, height - 1)).astype(np.float32)
    else:
        flow = _decode_kitti_scale(values[..., :2])
    if encoding is None and _has_vkitti_marks(values):
        _warn_of_vkitti(path.absolute().parent)
    return np.where(values[..., 2:] > 0, flow, np.nan)


def _decode_kitti_scale(values: np.ndarray) -> np.ndarray:
    """Convert the 16-bit values of a KITTI flow PNG to flow in pixels."""
    return (values.astype(np.float32) - _PNG_ZERO) / _PNG_STEPS_PER_PX


def _png_channels(path: Path) -> np.ndarray:
    """Read the three 16-bit channels of a PNG file of flow, as [height, width, RGB]."""
    values = read_png16(path, "flow")
    if values.ndim != 3:
        raise VectionError(f"{path} has one channel, like disparity; KITTI flow has three")
    return values


def _has_vkitti_marks(values: np.ndarray) -> bool:
    """Tell whether a PNG's valid pixels have a blue of 65535, as in Virtual KITTI, and not KITTI's 1."""
    return bool(values[..., 2].max() == 65535)


@cache  # Once for a folder, however often training reads its files.
def _warn_of_vkitti(folder: Path) -> None:
    """Warn that a folder's PNG files look like Virtual KITTI's, but are read as KITTI's."""
    warn(
        f"the PNG flow in {folder} looks like Virtual KITTI's, but is read as KITTI's, which has another "
        'scale. Read it with vection.read_flow(path, png="vkitti"); to train on it, save that as .flo.'
    )
