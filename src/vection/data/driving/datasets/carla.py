"""Listing the samples in the HDF5 files of CARLA's imitation-learning dataset."""

import math
from collections.abc import Iterator
from pathlib import Path

from vection.core.console import VectionError
from vection.core.tasks import KMH, Row
from vection.data.dataset_format import Context
from vection.data.driving.datasets.logs import Entry, LeftOut, checked, log_format, numbers, unlabelled
from vection.data.driving.hdf5 import COMMAND_COLUMN, read_targets
from vection.formats.files import files

SUFFIXES = {".h5", ".hdf5"}
_COLUMNS = {"steer": 0, "throttle": 1, "brake": 2, "speed": 10}  # Of `targets`.
# From the dataset's command to our index. Its 0 (no command) and 2 both mean "follow the lane".
_COMMANDS = {0: 0, 2: 0, 3: 1, 4: 2, 5: 3}
_SPLITS = {"seqtrain": "train", "seqval": "validation"}


def _rows(path: Path, context: Context) -> Iterator[Entry]:
    """Yield a row for each usable frame of one HDF5 file, and a reason for whatever is left out."""
    try:
        lines = read_targets(path).tolist()
    except VectionError as error:  # The official archive itself has a corrupt file, data_06790.h5.
        yield LeftOut("unreadable", str(error))
        return
    split = _SPLITS.get(path.parent.name.lower())
    for index, line in enumerate(lines):
        where = f"{path}, frame {index}"
        command = line[COMMAND_COLUMN]
        values = numbers(where, {name: line[column] for name, column in _COLUMNS.items()})
        if "steer" not in values:
            yield unlabelled(where)
        elif math.isnan(command):
            yield LeftOut("having no command", where)
        elif command not in _COMMANDS:
            raise VectionError(f"{where}: the command must be 0, 2, 3, 4 or 5, not {command}")
        else:
            if "speed" in values:  # Negative when the car rolls back.
                values["speed"] = max(0.0, values["speed"]) * KMH
            row: Row = {"id": index, "image": path, "index": index, "command": _COMMANDS[command]}
            yield row | checked(where, values) | ({"split": split} if split else {})


def _files(place: Path) -> list[Path]:
    """List the dataset's HDF5 files directly in a folder, or the file `place` itself."""
    found = [place] if place.suffix.lower() in SUFFIXES else files(place, SUFFIXES)
    # Keras models end in .h5 too, and are often saved beside a log of another kind.
    return [path for path in found if path == place or path.stem.lower().startswith("data")]


HDF5 = log_format("SeqTrain/data_*.h5, and optionally SeqVal", _files, _rows)
