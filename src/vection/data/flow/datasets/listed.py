"""The `lists` format: pairs that are named in UnsupFlownet's text files, one path on each line."""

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
    """Find the folder of UnsupFlownet's text lists of training frames: `root`, or its `datalists`."""
    places = (root, root / "datalists")
    return next((place for place in places if any((place / name).is_file() for name in _LISTS)), None)


def _read_list(listing: Path) -> list[tuple[str, Path]]:
    """Read a list of files, and return each one's name and path.

    Paths are relative to the list. UnsupFlownet's own are relative to the folder above it, which is tried
    if the first file is not found.
    """
    lines = read_lines(listing)
    # Whatever stands above the first file is a title.
    lines = list(dropwhile(lambda line: Path(line[1]).suffix.lower() not in _SUFFIXES, lines)) or lines

    def path_from(folder: Path, entry: str) -> Path:
        """Resolve a path from a list of frames, relative to `folder`."""
        return listed_path(folder / listing.name, entry)

    base = listing.parent
    if lines:
        _, first = lines[0]
        if not os.path.isfile(path_from(base, first)) and os.path.isfile(path_from(above(base), first)):
            base = above(base)
    found = []
    for number, entry in lines:
        path = path_from(base, entry)
        if not os.path.isfile(path):
            path = existing(listing, number, entry)  # If it is not beside the list either, this says why.
        found.append((path.as_posix().removeprefix(f"{base.as_posix()}/"), path))
    return found


def _read_parallel_lists(folder: Path, names: Sequence[str]) -> list[Row]:
    """Read text files that list first frames, second frames and any true flow, as one sample per line."""
    lists = [_read_list(folder / name) for name in names]
    for name, other in zip(names, lists, strict=True):
        if len(other) != len(lists[0]):
            raise VectionError(
                f"{folder / names[0]} lists {len(lists[0]):,} frames but {name} lists {len(other):,}. "
                "Each line of one is paired with the same line of the other."
            )
    rows = []
    for entries in zip(*lists, strict=True):
        entry_names, paths = zip(*entries, strict=True)
        rows.append({"id": entry_names[0]} | dict(zip((*_FRAMES, "flow"), paths, strict=False)))
    return rows


def _samples(root: Path, context: Context) -> list[Row]:
    """List the training and any validation frame pairs that UnsupFlownet-style text lists name."""
    folder = _list_folder(root) or root
    rows = _read_parallel_lists(folder, _LISTS)
    if all((folder / name).is_file() for name in _VALIDATION_LISTS):
        truth_list = [name for name in _TRUTH_LISTS if (folder / name).is_file()][:1]
        training_rows = {(row["frame1"], row["frame2"]): row for row in rows}
        in_both = 0
        for row in _read_parallel_lists(folder, [*_VALIDATION_LISTS, *truth_list]):
            pair = (row["frame1"], row["frame2"])
            if pair in training_rows:
                training_rows[pair].update(row)  # It gains its truth, but stays a training pair.
                in_both += 1
            else:
                rows.append(row | {"split": "validation"})
        if in_both:
            say(
                f"{in_both:,} of the pairs in {_VALIDATION_LISTS[0]} are training pairs too, "
                "so are not held out"
            )
    mask = mask_column(context)
    return with_scenes([row | mask for row in rows], _FRAMES)


LISTS = DatasetFormat(" and ".join(_LISTS), lambda root: _list_folder(root) is not None, _samples)
