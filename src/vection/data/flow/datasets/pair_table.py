"""A user's table of pairs: finding it, reading it, and naming the prediction of each pair.

`prepare`, `evaluate`, `vection predict` and `vection score` all read the table through this module.
"""

from collections import Counter
from pathlib import Path, PurePosixPath

from vection.core.console import VectionError
from vection.core.tasks import FLOW, Row
from vection.data.dataset_format import Context, DatasetFormat
from vection.data.listings import (
    blank_listings,
    has_column,
    has_table,
    only_table,
    read_listing,
    tables,
    the_only_table,
    with_scenes,
)


def find_pair_table(path: Path) -> Path | None:
    """Return `path` if it is a table, or the table of pairs in the folder `path`, or None."""
    found = [table for table in tables(path) if table == path or has_column(table, "frame1")]
    found = found or blank_listings(path)
    return the_only_table(path, found) if found else None


def read_pair_table(table: Path) -> list[Row]:
    """Return a row for each pair, with the paths `frame1`, `frame2` and, where it is given, `flow`."""
    return list(read_listing(table, FLOW.frames, ["flow"]))


def prediction_names(table: Path, rows: list[Row]) -> list[str]:
    """Name each row's prediction file, relative to the output folder and without an extension.

    The name is the path of the first frame, such as `yard/001`. If that frame starts several different
    pairs, the second frame's path is added: `yard/001+yard_005`. Names do not depend on the rows' order.
    """
    pairs = [(row["frame1"], row["frame2"]) for row in rows]
    uses = Counter(_inner_path(table, first) for first, _ in set(pairs))
    names = []
    pair_with_name: dict[str, tuple[Path, Path]] = {}
    for first, second in pairs:
        name = _inner_path(table, first)
        if uses[name] > 1:
            name += "+" + _inner_path(table, second).replace("/", "_")
        other = pair_with_name.setdefault(name, (first, second))
        if other != (first, second):
            raise VectionError(
                f"{table}: the predictions for {first} and {other[0]} would both be named {name}. "
                "Give the frames distinct names."
            )
        names.append(name)
    return names


def _inner_path(table: Path, frame: Path) -> str:
    """Return a frame's path relative to the table that lists it, without its extension, root or `..`."""
    path = frame.relative_to(table.parent) if frame.is_relative_to(table.parent) else frame
    parts = [part for part in path.with_suffix("").parts if part not in ("..", path.anchor)]
    return str(PurePosixPath(*parts))


def _samples(root: Path, context: Context) -> list[Row]:
    """List the pairs of the table at `root`, each with its scene."""
    return with_scenes(read_pair_table(only_table(root, "frame1")), FLOW.frames)


CSV = DatasetFormat(
    "a .csv file with the columns frame1, frame2 and flow", lambda root: has_table(root, "frame1"), _samples
)
