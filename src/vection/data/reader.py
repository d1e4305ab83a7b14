"""The base class of a user's own dataset reader, and turning the samples that it yields into rows."""

import hashlib
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from vection.core.console import VectionError
from vection.core.tasks import TASKS, Port, Row
from vection.data.dataset_format import Context
from vection.data.listings import USER_PREFIX, grouping, user_columns, with_scenes
from vection.formats.images import as_rgb, write_image
from vection.params.loading import options_of
from vection.params.own_code import load_class
from vection.params.section import Section

_DESCRIPTIVE = ("id", "scene", "split")


class Dataset:
    """The base class of a reader for your own dataset format.

    Subclass it in `src/`, write `samples`, and set `data.format` to `module:Name`. Only `prepare` runs it,
    and `evaluate` when it scores another dataset.

    Attributes:
        options: the reader's settings from params.yaml, as an instance of its `Options` class.
    """

    Options: ClassVar[type[Section]] = Section

    def __init__(self, options: Section) -> None:
        self.options: Any = options

    def samples(self, root: Path) -> Iterable[Mapping[str, Any]]:
        """Yield each sample below `root` as a dictionary, in the order of recording.

        Its keys are the task's inputs, any of the task's outputs as the truth, and optionally `id`, `scene`
        and `split`. An image or a field may be a path, or an array, which is then stored. A key such as
        `user.weather` is kept as text, and the evaluation report groups samples by it.
        """
        raise NotImplementedError


def read_own(task: str, name: str, root: Path, context: Context, section: str) -> list[Row]:
    """Run the user's reader `name`, given as `module:Name`, and return its samples as rows.

    Args:
        section: the section of params.yaml that names the reader, for error messages.
    """
    reader = load_class(f"{section}.format", name, Dataset)
    if not root.exists():
        raise VectionError(f"params.yaml: {section}.path: {root} does not exist")
    samples = reader(options_of(reader, name, "data", context.data)).samples(root)
    rows = [
        {"id": f"{index:06}"} | _row(task, sample, f"{name}, sample {index}", root, context.scratch)
        for index, sample in enumerate(samples or ())
    ]
    if not rows:
        raise VectionError(f"{name} found no samples in {root}")
    frames = TASKS[task].frames
    # Single images share no file that would show which are neighbours, so they are split by time.
    return with_scenes(rows, frames) if len(frames) > 1 else [{"scene": name} | row for row in rows]


def _row(task: str, sample: object, where: str, root: Path, scratch: Path) -> Row:
    """Check one sample from a user's reader and turn it into a row, storing any arrays in `scratch`."""
    signature = TASKS[task]
    ports = {**signature.inputs, **signature.outputs}
    if not isinstance(sample, Mapping):
        raise VectionError(f"{where} must be a dictionary with the keys {', '.join(ports)}")
    given = {str(key): value for key, value in sample.items() if value is not None}
    allowed = [*ports, *_DESCRIPTIVE]
    unknown = [key for key in given if key not in allowed and not key.startswith(USER_PREFIX)]
    if unknown:
        raise VectionError(
            f"{where} has the key {unknown[0]}; it may have {', '.join(allowed)}, "
            f"and keys of your own that start with {USER_PREFIX!r}"
        )
    missing = [key for key in signature.frames if key not in given]
    if missing:
        raise VectionError(f"{where} has no {missing[0]}")

    row = grouping(where, {key: str(given[key]) for key in _DESCRIPTIVE if key in given})
    if "id" in given:
        row["id"] = str(given["id"])
    row |= user_columns(given)
    for key, port in ports.items():
        if key in given:
            row[key] = _cell(f"{where}: {key}", port, given[key], root, scratch)
    return row


def _cell(what: str, port: Port, value: Any, root: Path, scratch: Path) -> float | Path:
    """Turn one input or output of a sample into a row's cell: a checked number, or a file's path."""
    if not port.shape:
        number = port.number(what, int(value) if isinstance(value, bool) else value)
        low, high = port.limits
        if not low <= number <= high:
            raise VectionError(f"{what} must be from {low} to {high}, not {value!r}")
        return number
    if isinstance(value, str | PathLike):
        return Path(value) if Path(value).is_relative_to(root) else root / value
    return _store_array(what, port, np.asarray(value), scratch)


def _store_array(what: str, port: Port, values: np.ndarray, folder: Path) -> Path:
    """Check an image or a field, write it to `folder`, and return the file.

    The file is named by its content. A frame that two pairs share is then stored once, and puts them in
    one scene.
    """
    is_image = port.dtype == "uint8"
    if is_image:
        has_image_shape = values.ndim in (2, 3) and values.shape[2:] in ((), (1,), (3,), (4,))
        fits = values.dtype == np.uint8 and has_image_shape
    else:
        fits = values.dtype.kind in "fiu" and values.ndim >= 2 and values.shape[2:] == port.shape[2:]
    if not (fits and values.size):
        raise VectionError(
            f"{what} must be a path, or {port.dtype} of [{', '.join(map(str, port.shape))}], "
            f"not {values.dtype} of {list(values.shape)}"
        )
    name = hashlib.sha256(f"{values.dtype}{values.shape}".encode() + values.tobytes()).hexdigest()[:16]
    path = folder / f"{name}.{'png' if is_image else 'npy'}"
    if not is_image:
        folder.mkdir(parents=True, exist_ok=True)
        np.save(path, values.astype(np.float32))
    elif not path.exists():
        write_image(path, as_rgb(values))
    return path
