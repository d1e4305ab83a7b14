"""A manifest: the table of one split's samples, and how it is stored."""

import os
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from vection.core import paths
from vection.core.console import VectionError
from vection.core.tasks import TASKS, Arrays, Row
from vection.data import model_labels
from vection.data.listings import USER_PREFIX
from vection.data.tasks import DATA
from vection.data.unwatched import check_unwatched, record_unwatched
from vection.formats.files import check_version, read_json, require, write_json

FORMAT_VERSION = 1
SPLITS = ("train", "validation")
_PREPARED_PREFIX = "@prepared/"  # Marks a file that `prepare` made, as opposed to one of the user's.
_SCENE_LENGTHS = ("height", "width", "speed", "disparity")
"""The cells of a synthetic scene's row that are in pixels."""
_TEXT_COLUMNS = ("id", "scene", "source", "keys", "digest")


@dataclass(frozen=True)
class Manifest:
    """A table with a row for each sample of a dataset, from which the samples can be loaded.

    Paths in `table` are relative, so a manifest is the same on every machine.

    Attributes:
        root: the folder of the user's files.
        folder: the folder of the files that were decoded or generated.
        unwatched: the user's files that DVC cannot see.
        teacher: the model that labelled some of the samples, if one did.
        places: the folder or table that each source was found in.
    """

    task: str
    name: str
    table: pd.DataFrame
    root: Path
    folder: Path
    unwatched: list[Path] = field(default_factory=list)
    teacher: dict[str, str] | None = None
    places: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, task: str, name: str, rows: list[Row], root: Path, folder: Path) -> Self:
        """Build a manifest, the table of a dataset's samples, with paths relative to `root` or `folder`."""
        empty = cls(task, name, pd.DataFrame(), root, folder)
        cells = [{key: empty.cell(value) for key, value in row.items()} for row in rows]
        return replace(empty, table=pd.DataFrame(cells))

    def cell(self, value: Any) -> Any:
        """Convert a value for storing in the table of samples: a path becomes relative text."""
        if not isinstance(value, Path):
            return value
        if value.is_relative_to(self.folder):
            return _PREPARED_PREFIX + value.relative_to(self.folder).as_posix()
        return Path(os.path.relpath(value, self.root)).as_posix()

    def __len__(self) -> int:
        return len(self.table)

    @property
    def title(self) -> str:
        """The dataset's name for messages: the paths that it was found at, or else its format's name."""
        return " + ".join(self.places) or self.name

    def scenes(self) -> list[str]:
        """List the name of the scene that each sample belongs to, prefixed by the sample's source."""
        table = self.table.reindex(columns=["source", "scene", "id"]).astype(object)
        return [f"{source}/{name if pd.isna(scene) else scene}" for source, scene, name in table.to_numpy()]

    def row(self, index: int) -> Row:
        """Return one sample's row without its empty cells, and with paths that can be opened."""
        row = {name: column[index] for name, column in self._columns.items() if not pd.isna(column[index])}
        for name in row.keys() & _file_columns(self.task):
            prepared = row[name].startswith(_PREPARED_PREFIX)
            row[name] = (
                self.folder / row[name].removeprefix(_PREPARED_PREFIX) if prepared else self.root / row[name]
            )
        return row

    def load(self, index: int, labels: bool = True, scene_scale: float = 1) -> Arrays:
        """Read or draw one sample.

        Args:
            labels: whether to include its truth.
            scene_scale: draw a synthetic scene this many times as large, with its motion to match.
                It does not affect a sample that is read from files.
        """
        row = self.row(index)
        if scene_scale != 1 and "seed" in row:
            row |= {name: row[name] * scene_scale for name in _SCENE_LENGTHS if name in row}
            row |= {side: round(row[side]) for side in ("height", "width")}
        sample = DATA[self.task].load(row, labels)
        if labels and model_labels.COLUMN in row:
            sample |= model_labels.read(row[model_labels.COLUMN])
        return sample

    def pixels(self) -> int:
        """Estimate the dataset's size in pixels, as the number of samples times the first frame's area."""
        if not len(self):
            return 0
        height, width = self.load(0, labels=False)[TASKS[self.task].frames[0]].shape[:2]
        return len(self) * height * width

    def to_score(self, start: str | None) -> Self:
        """Drop the teacher's pseudo-labels from the samples, if the run started from that same model.

        Measured against its own starting predictions, a run could only get worse.
        """
        if self.teacher and start and self.teacher["name"] == start.removeprefix("models/"):
            return replace(self, table=self.table.drop(columns=model_labels.COLUMN, errors="ignore"))
        return self

    def select(self, which: np.ndarray) -> Self:
        """Return a manifest of only the samples with these indices, or those where this mask is true."""
        return replace(self, table=self.table.iloc[which].reset_index(drop=True))

    def spread(self, count: int) -> Self:
        """Keep at most `count` samples, evenly spaced."""
        return self.select(np.linspace(0, len(self) - 1, min(count, len(self))).round().astype(int))

    def describe(self) -> str:
        """Say how many samples each source gives, such as `187 footage + 2,000 synthetic samples`."""
        names = self.table["source"].str.split(":", n=1).str[-1]
        if model_labels.COLUMN in self.table:
            names = names.where(self.table[model_labels.COLUMN].isna(), "model-labelled " + names)
        counts = Counter(names)
        return " + ".join(f"{count:,} {name}" for name, count in counts.items()) + " samples"

    def frame_keys(self) -> list[list[int]]:
        """List, for each sample, the hashes that identify its images by their content."""
        return [[int(key, 16) for key in keys.split()] for keys in self.table["keys"].fillna("")]

    @cached_property
    def _columns(self) -> dict[str, np.ndarray]:
        """The columns of the table of samples as arrays, which are quicker to index than a DataFrame."""
        return {str(name): column.to_numpy() for name, column in self.table.items()}


def _file_columns(task: str) -> tuple[str, ...]:
    """Name the columns that hold paths in a manifest of this task."""
    return (*DATA[task].files, model_labels.COLUMN)


def write_prepared(folder: Path, manifest: Manifest) -> None:
    """Write a manifest to `folder`, as a CSV file for each split and a `dataset.json`."""
    for split in SPLITS:
        part = manifest.table[manifest.table["split"] == split]
        part.drop(columns="split").to_csv(folder / f"{split}.csv", index=False, errors="surrogateescape")
    about: dict[str, object] = {
        "task": manifest.task,
        "name": manifest.name,
        "root": manifest.root.as_posix(),
        "places": manifest.places,
    }
    taught = {"teacher": manifest.teacher} if manifest.teacher else {}
    write_json(folder / "dataset.json", {"formatVersion": FORMAT_VERSION, **about, **taught})
    record_unwatched(folder, manifest.root, manifest.unwatched)


def read_prepared(split: str, folder: Path = paths.PREPARED) -> Manifest:
    """Read the manifest of the `train` or `validation` split, as the prepare stage wrote it."""
    if not folder.is_dir():
        raise VectionError(f"{folder} does not exist. Run `dvc repro prepare` first.")
    about = read_json(folder / "dataset.json")
    check_version(folder / "dataset.json", about.get("formatVersion"), FORMAT_VERSION)
    path = require(folder / f"{split}.csv")
    text = dict.fromkeys([*_TEXT_COLUMNS, *_file_columns(about["task"])], str)
    try:
        columns = pd.read_csv(path, nrows=0, encoding_errors="surrogateescape").columns
        text |= {name: str for name in columns if name.startswith(USER_PREFIX)}
        table = pd.read_csv(
            path, dtype=text, keep_default_na=False, na_values=[""], encoding_errors="surrogateescape"
        )
    except ValueError:
        raise VectionError(f"{path} is damaged. Run `dvc repro --force prepare`.") from None
    check_unwatched(folder, Path(about["root"]))
    manifest = Manifest(about["task"], about["name"], table, Path(about["root"]), folder)
    return replace(manifest, teacher=about.get("teacher"), places=about.get("places", []))
