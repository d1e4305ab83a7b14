"""The base of a user's own dataset reader, and turning what it yields into rows."""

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
    """A dataset format of your own. Only `prepare`, and `evaluate` for another dataset, ever run it."""

    Options: ClassVar[type[Section]] = Section

    def __init__(self, options: Section) -> None:
        self.options: Any = options

    def samples(self, root: Path) -> Iterable[Mapping[str, Any]]:
        """Each sample below `root`, in the order of recording.

        Its keys are the task's inputs, any of its outputs as the truth, and optionally `id`,
        `scene` and `split`. An image or a field is a path, or an array, which is then stored.
        A key such as `user.weather` is kept as text, and the evaluation report groups samples by it.
        """
        raise NotImplementedError


def read_own(task: str, name: str, root: Path, context: Context, section: str) -> list[Row]:
    """The rows of the reader `module:Name`, which `section` of params.yaml names."""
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
    signature, frames = TASKS[task], TASKS[task].frames
    ports = {**signature.inputs, **signature.outputs}
    if not isinstance(sample, Mapping):
        raise VectionError(f"{where} must be a dictionary with the keys {', '.join(ports)}")
    given = {str(key): value for key, value in sample.items() if value is not None}
    allowed = [*ports, *_DESCRIPTIVE]
    if unknown := [key for key in given if key not in allowed and not key.startswith(USER_PREFIX)]:
        raise VectionError(
            f"{where} has the key {unknown[0]}; it may have {', '.join(allowed)}, "
            f"and keys of your own that start with {USER_PREFIX!r}"
        )
    if missing := [key for key in frames if key not in given]:
        raise VectionError(f"{where} has no {missing[0]}")

    row = grouping(where, {key: str(given[key]) for key in _DESCRIPTIVE if key in given})
    row |= {"id": str(given["id"])} if "id" in given else {}
    row |= user_columns(given)
    for key in (key for key in ports if key in given):
        value, port, what = given[key], ports[key], f"{where}: {key}"
        if not port.shape:
            row[key] = port.number(what, int(value) if isinstance(value, bool) else value)
            if not port.limits[0] <= row[key] <= port.limits[1]:
                raise VectionError(f"{what} must be from {port.limits[0]} to {port.limits[1]}, not {value!r}")
        elif isinstance(value, str | PathLike):
            row[key] = Path(value) if Path(value).is_relative_to(root) else root / value
        else:
            row[key] = _stored(what, port, np.asarray(value), scratch)
    return row


def _stored(what: str, port: Port, values: np.ndarray, folder: Path) -> Path:
    """Named by content, so that a frame which two pairs share is stored once, and links them."""
    is_image = port.dtype == "uint8"
    if is_image:
        fits = (
            values.dtype == np.uint8 and values.ndim in (2, 3) and values.shape[2:] in ((), (1,), (3,), (4,))
        )
    else:
        fits = values.dtype.kind in "fiu" and values.ndim >= 2 and values.shape[2:] == port.shape[2:]
    if not (fits and values.size):
        raise VectionError(
            f"{what} must be a path, or {port.dtype} of [{', '.join(map(str, port.shape))}], "
            f"not {values.dtype} of {list(values.shape)}"
        )
    name = hashlib.sha256(f"{values.dtype}{values.shape}".encode() + values.tobytes()).hexdigest()[:16]
    path = folder / f"{name}.{'png' if is_image else 'npy'}"
    if is_image and not path.exists():
        write_image(path, as_rgb(values))
    elif not is_image:
        folder.mkdir(parents=True, exist_ok=True)
        np.save(path, values.astype(np.float32))
    return path
