"""The HDF5 files of CARLA's imitation-learning dataset."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import h5py
import numpy as np

from vection.console import VectionError
from vection.datasets.layout import Context
from vection.driving.data.logs import KMH, clipped, log_layout, number
from vection.formats.files import files
from vection.formats.images import check_size
from vection.tasks import Row

SUFFIXES = {".h5", ".hdf5"}
MAX_FRAMES = 10**6
_COLUMNS = {"steer": 0, "throttle": 1, "brake": 2, "speed": 10}
_COMMAND_COLUMN, _COMMANDS = 24, {0: 0, 2: 0, 3: 1, 4: 2, 5: 3}
_SPLITS = {"seqtrain": "train", "seqval": "validation"}


@contextmanager
def _opened(path: Path) -> Iterator[tuple[h5py.Dataset, h5py.Dataset]]:
    """The file's images and targets."""
    try:
        with h5py.File(path, "r", locking=False) as file:
            images, targets = file.get("rgb", file.get("images_center")), file.get("targets")
            if (
                [getattr(part, "ndim", 0) for part in (images, targets)] != [4, 2]
                or images.shape[3] != 3
                or not len(images) == len(targets) <= MAX_FRAMES
                or targets.shape[1] <= _COMMAND_COLUMN
            ):
                raise VectionError(
                    f"{path} is not in CARLA's layout: it needs rgb, [frames, height, width, 3], and "
                    f"targets, [frames, 25 or more], for at most {MAX_FRAMES:,} frames"
                )
            check_size(path, *images.shape[1:3])
            yield images, targets
    except OSError:
        raise VectionError(
            f"{path} is truncated, damaged or not HDF5. Remove it, or download it again."
        ) from None


def read_frame(path: Path, index: int) -> np.ndarray:
    with _opened(path) as (images, _):
        return images[index].astype(np.uint8)


def _rows(path: Path, context: Context) -> Iterator[Row]:
    with _opened(path) as (_, targets):
        lines = targets[:, : _COMMAND_COLUMN + 1].tolist()
    split = _SPLITS.get(path.parent.name.lower())
    for index, line in enumerate(lines):
        where, command = f"{path}, frame {index}", line[_COMMAND_COLUMN]
        if command not in _COMMANDS:
            raise VectionError(f"{where}: the command must be 0, 2, 3, 4 or 5, not {command}")
        values = {name: number(where, name, line[column]) for name, column in _COLUMNS.items()}
        row: Row = {"id": index, "image": path, "index": index, "command": _COMMANDS[command]}
        yield row | clipped(values | {"speed": values["speed"] * KMH}) | ({"split": split} if split else {})


def _files(place: Path) -> list[Path]:
    found = [place] if place.suffix.lower() in SUFFIXES else files(place, SUFFIXES)
    # Keras models end in .h5 too, and are often saved beside a log of another kind.
    return [path for path in found if path == place or path.stem.lower().startswith("data")]


HDF5 = log_layout("SeqTrain/data_*.h5, and optionally SeqVal", _files, _rows)
