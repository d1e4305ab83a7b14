"""Pairs that are named in UnsupFlownet's text files, one path on each line."""

import os
from collections.abc import Sequence
from itertools import dropwhile
from pathlib import Path

from vection.core.console import VectionError, say
from vection.core.tasks import Row
from vection.data.dataset_format import Context, DatasetFormat, above
from vection.data.flow.datasets.footage import mask_column
from vection.data.listings import existing, with_scenes
from vection.formats import flow, images
from vection.formats.spelling import listed_path
from vection.formats.text import read_lines

_FRAMES = ("frame1", "frame2")
_LISTS = ("train_im0.txt", "train_im1.txt")
_VALIDATION_LISTS = ("valPath1.txt", "valPath2.txt")
_TRUTH_LISTS = ("valPathFloAll.txt", "valPathFlo.txt")  # With occluded pixels, and without.
_SUFFIXES = {*images.SUFFIXES, *flow.SUFFIXES}


def _list_folder(root: Path) -> Path | None:
    places = (root, root / "datalists")
    return next((place for place in places if any((place / name).is_file() for name in _LISTS)), None)


def _listed(listing: Path) -> list[tuple[str, Path]]:
    """Each entry's name and file. UnsupFlownet's own are relative to the folder above their list."""
    lines = read_lines(listing)
    # Whatever stands above the first file is a title.
    lines = list(dropwhile(lambda line: Path(line[1]).suffix.lower() not in _SUFFIXES, lines)) or lines
    base = listing.parent
    if lines and not os.path.isfile(listed_path(listing, lines[0][1])):
        base = above(base) if os.path.isfile(listed_path(above(base) / listing.name, lines[0][1])) else base
    found = []
    for number, entry in lines:
        path = listed_path(base / listing.name, entry)
        path = path if os.path.isfile(path) else existing(listing, number, entry)  # Which says why not.
        found.append((path.as_posix().removeprefix(f"{base.as_posix()}/"), path))
    return found


def _side_by_side(folder: Path, names: Sequence[str]) -> list[Row]:
    """A row for each line of the lists of first frames, second frames, and any truth."""
    lists = [_listed(folder / name) for name in names]
    for name, other in zip(names, lists, strict=True):
        if len(other) != len(lists[0]):
            raise VectionError(
                f"{folder / names[0]} lists {len(lists[0]):,} frames but {name} lists {len(other):,}. "
                "Each line of one is paired with the same line of the other."
            )
    return [
        {"id": line[0][0]}
        | {column: path for column, (_, path) in zip((*_FRAMES, "flow"), line, strict=False)}
        for line in zip(*lists, strict=True)
    ]


def _lists(root: Path, context: Context) -> list[Row]:
    folder = _list_folder(root) or root
    rows = _side_by_side(folder, _LISTS)
    if all((folder / name).is_file() for name in _VALIDATION_LISTS):
        truth = [name for name in _TRUTH_LISTS if (folder / name).is_file()][:1]
        trained = {(row["frame1"], row["frame2"]): row for row in rows}
        both = 0
        for row in _side_by_side(folder, [*_VALIDATION_LISTS, *truth]):
            if twin := trained.get((row["frame1"], row["frame2"])):
                twin |= row
                both += 1
            else:
                rows.append(row | {"split": "validation"})
        if both:
            say(
                f"{both:,} of the pairs in {_VALIDATION_LISTS[0]} are training pairs too, so are not held out"
            )
    mask = mask_column(context)
    return with_scenes([row | mask for row in rows], _FRAMES)


LISTS = DatasetFormat(" and ".join(_LISTS), lambda root: _list_folder(root) is not None, _lists)
