"""Write a command's results without overwriting inputs or ground truth, or mixing with older results."""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from vection.core.console import VectionError, some, warn
from vection.formats.dataset_parts import dataset_files, truth_in
from vection.formats.files import atomically, entries, remove_abandoned


def refuse_overwriting(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Refuse outputs that would replace an input, or a dataset's truth or frames.

    The files themselves are compared, so neither a link nor another spelling of a path gets past this.
    """
    existing = {_identity(path): path for path in outputs if os.path.exists(path)}
    if not existing:
        return
    for path in inputs:
        if output := existing.get(_identity(path)):
            raise VectionError(f"{output} is an input, and would be overwritten. Choose another output.")
    if protected := dataset_files(list(existing.values())):
        raise VectionError(
            f"{protected[0]} is part of a dataset, and would be overwritten. Choose another output; "
            "or if it is an earlier prediction, remove it."
        )


def refuse_mixing_with_truth(folders: Iterable[Path]) -> None:
    """Refuse to write into a dataset's folder of true labels, where results would pass for truth."""
    for folder in folders:
        if truth := truth_in(folder):
            raise VectionError(
                f"results in {folder} would replace or pass for a dataset's truth, such as {truth}. "
                "Choose another output; or if those are earlier predictions, remove them."
            )


@contextmanager
def results(
    target: Path, inputs: Collection[Path], series: bool = False, extras: Collection[str] = ()
) -> Iterator[Path]:
    """Yield a temporary path to write results at, and move them to `target` if the `with` block succeeds.

    If this run replaces some of an earlier run's files, the rest of them would pass for its own. They
    are moved to a folder beside `target` rather than deleted, since only their names say whose they are.

    Args:
        target: the file or folder that the user named.
        inputs: every file that the command reads.
        series: whether the results are whole clips, so that a file with another number is stale.
        extras: patterns, below `target`, of results that only some runs write, such as `**/*.mask.png`.
    """
    if target.is_symlink() and not os.path.exists(target):
        raise VectionError(f"{target} is a link that leads nowhere. Remove it, or choose another output.")
    refuse_overwriting([target] if target.is_file() else [], inputs)
    for folder in (target, target.absolute().parent):
        remove_abandoned(folder)
    with atomically(target) as draft:
        yield draft
        if draft.is_dir() and target.is_dir():
            written = {target / path.relative_to(draft) for path in draft.rglob("*") if path.is_file()}
            refuse_overwriting(written, inputs)
            refuse_mixing_with_truth({path.parent for path in written})
            if stale := _stale(target, written, series, extras):
                kept = set(map(_identity, [*inputs, *dataset_files(stale)]))
                _set_aside(target, [path for path in stale if _identity(path) not in kept])


def _identity(path: Path) -> tuple[int, int] | None:
    """Identify a file by its device and inode, whatever path leads to it; None if it does not exist."""
    if not os.path.exists(path):
        return None
    status = path.stat()
    return status.st_dev, status.st_ino


def _stale(target: Path, written: set[Path], series: bool, extras: Collection[str]) -> list[Path]:
    """List the files of an earlier run in `target` that could be mistaken for this run's results.

    Only a run that replaces some files leaves any stale. The arguments are as for `results`.
    """

    def sample(path: Path) -> str:
        """Return a file's name without its extensions, and for numbered frames also without its numbers."""
        stem = re.sub(r"(\.[a-z]+)+$", "", path.name)
        return re.sub(r"\d+", "#", stem) if series else stem

    def kind(path: Path) -> tuple[Path, str, str]:
        """Return a key for grouping result files: their folder, their base name and their extension."""
        return path.parent, sample(path), path.suffix

    replaced = [path for path in written if path.exists()]
    if not replaced:
        return []
    replaced_kinds = set(map(kind, replaced))
    replaced_samples = set(map(sample, replaced))
    folders = {path.parent for path in written}
    stale = {path for folder in folders for path in entries(folder) if kind(path) in replaced_kinds}
    for pattern in extras:
        # A pattern for any depth applies to the folders of this run, and not to another clip's.
        places = folders if pattern.startswith("**/") else [target]
        found = (path for place in places for path in place.glob(pattern.removeprefix("**/")))
        stale.update(path for path in found if sample(path) in replaced_samples)
    return sorted(path for path in stale - written if path.is_file())


def _set_aside(target: Path, stale: list[Path]) -> None:
    """Move files from `target` to a new folder beside it, `TARGET.earlier`, and warn of that."""
    if not stale:
        return
    names = (Path(f"{os.path.realpath(target)}.earlier{number or ''}") for number in count())
    aside = next(path for path in names if not os.path.lexists(path))
    for path in stale:
        destination = aside / path.relative_to(target)
        destination.parent.mkdir(parents=True, exist_ok=True)
        path.replace(destination)
    warn(f"{target} held an earlier run's {some([path.name for path in stale])}; moved to {aside}")
