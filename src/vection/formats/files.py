"""Listing files and folders, and writing them so that a failure leaves nothing half written."""

import hashlib
import json
import os
import shutil
import tempfile
import time
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock, Timeout
from natsort import natsorted, ns

from vection.core.console import VectionError

if TYPE_CHECKING:
    import pandas as pd

_SCRATCH_PREFIX = ".partial-"
_CLUTTER = {"thumbs.db", "desktop.ini", "__macosx"}
_LOCKED_WITHIN_SECONDS = 60
"""A temporary folder that is still empty after this long belongs to no run that is about to lock it."""


def entries(folder: Path) -> list[Path]:
    """List a folder in natural order (2 before 10), without hidden files or the likes of Thumbs.db."""
    names = os.listdir(folder) if folder.is_dir() else []
    names = sorted(filter(_is_listed, names))
    return [folder / name for name in natsorted(names, alg=ns.PATH | ns.IGNORECASE)]


def _is_listed(name: str) -> bool:
    """Tell whether a name is the user's own, as opposed to hidden or made by an operating system."""
    return not name.startswith(".") and name.lower() not in _CLUTTER


def files(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """List the entries of a folder that have one of these lower-case extensions, in natural order."""
    return [path for path in entries(folder) if path.suffix.lower() in suffixes]


def subfolders(folder: Path) -> list[Path]:
    """List the folders directly inside a folder, in natural order."""
    return [path for path in entries(folder) if path.is_dir()]


def walk(folder: Path, depth: int = 8) -> Iterator[Path]:
    """Yield a folder and its subfolders, up to `depth` levels deep, visiting a linked folder only once."""
    top = Path(os.path.realpath(folder))
    seen = set()

    def is_redundant_link(child: Path) -> bool:
        """Tell whether a symlink need not be followed: its target is walked anyway, or it makes a loop."""
        if not child.is_symlink():
            return False
        goal = Path(os.path.realpath(child))
        is_reached_anyway = goal.is_relative_to(top) and all(map(_is_listed, goal.relative_to(top).parts))
        return is_reached_anyway or top.is_relative_to(goal)

    def visit(parent: Path, levels_left: int) -> Iterator[Path]:
        """Yield a folder and then its subfolders, recursively, skipping any that were already visited."""
        real = Path(os.path.realpath(parent))
        if real in seen:
            return
        seen.add(real)
        yield parent
        for child in subfolders(parent) if levels_left else []:
            if not is_redundant_link(child):
                yield from visit(child, levels_left - 1)

    return visit(folder, depth)


def require(path: Path) -> Path:
    """Return `path`, or raise a clear error if it does not exist."""
    if not path.exists():
        raise VectionError(f"{path} does not exist")
    return path


def digest(path: Path) -> str:
    """Return a 64-bit hash of a file's content, in hexadecimal."""
    found = hashlib.sha256()
    with require(path).open("rb") as file:
        while block := file.read(2**20):
            found.update(block)
    return found.hexdigest()[:16]


@contextmanager
def atomically(target: Path) -> Iterator[Path]:
    """Yield a temporary path to write a file or folder at, and move it to `target` on success.

    A folder is merged into one that already exists, so that the user's other files stay.
    """
    with _scratch(target) as scratch:
        draft = scratch / "draft" / (target.absolute().name or "root")
        draft.parent.mkdir()
        try:
            yield draft
            _check_kinds(draft, target)
            _move(draft, target.absolute())
        except OSError as error:
            # Name the user's path in the error, and not the temporary one. A full disk names none at all.
            failed = Path(os.fsdecode(error.filename or draft))
            if not failed.is_relative_to(draft):
                raise
            raise _with_filename(error, target / failed.relative_to(draft)) from None


@contextmanager
def _scratch(target: Path) -> Iterator[Path]:
    """Make a temporary folder on the same disk as `target`, and remove it afterwards.

    It is locked while in use, so that a later run can tell whether this one was killed.
    """
    nearest = next(folder for folder in (target.absolute(), *target.absolute().parents) if folder.is_dir())
    _remove_abandoned_once(nearest)
    with ExitStack() as stack:
        try:
            scratch = Path(tempfile.mkdtemp(prefix=_SCRATCH_PREFIX, dir=nearest))
            stack.callback(shutil.rmtree, scratch, ignore_errors=True)
            stack.enter_context(FileLock(scratch / "lock"))
        except OSError as error:
            raise _with_filename(error, target) from None
        yield scratch


def _with_filename(error: OSError, path: Path) -> OSError:
    """Return a copy of an OS error that names `path` as the file that failed."""
    return OSError(error.errno, error.strerror or f"could not be written ({error})", str(path))


def remove_abandoned(folder: Path) -> None:
    """Remove the temporary folders that killed runs left in `folder`."""
    for scratch in folder.glob(_SCRATCH_PREFIX + "?" * 8):
        with suppress(OSError, Timeout):
            # A run locks its folder before it puts anything in it.
            has_content = bool(set(os.listdir(scratch)) - {"lock"})
            if has_content or time.time() - scratch.stat().st_mtime > _LOCKED_WITHIN_SECONDS:
                # This times out at once if the run that made the folder is still alive.
                FileLock(scratch / "lock").acquire(timeout=0).lock.release()
                shutil.rmtree(scratch)


# Listing a folder again for each file that is written to it would take quadratic time.
_remove_abandoned_once = lru_cache(256)(remove_abandoned)


@contextmanager
def fresh_folder(target: Path) -> Iterator[Path]:
    """Yield an empty temporary folder, which replaces the folder `target` if the `with` block succeeds."""
    remove_abandoned(target.absolute().parent)
    with atomically(target) as draft:
        draft.mkdir()
        yield draft
        for old in set(target.absolute().glob("*")) - set(draft.parents):  # The draft may be in there too.
            if old.is_dir():
                shutil.rmtree(old)
            else:
                old.unlink()


def _check_kinds(source: Path, target: Path) -> None:
    """Raise an error if moving `source` to `target` would replace a folder with a file, or the reverse."""
    if not target.exists():
        return
    if target.is_dir() != source.is_dir():
        kind = "folder" if target.is_dir() else "file"
        raise VectionError(f"{target} is an existing {kind}. Choose another name.")
    for child in source.iterdir() if source.is_dir() else ():
        _check_kinds(child, target / child.name)


def _move(source: Path, target: Path) -> None:
    """Move a file or folder to `target`, merging a folder into one that already exists."""
    if source.is_dir() and target.is_dir():
        for child in list(source.iterdir()):
            _move(child, target / child.name)
    else:
        target.parent.mkdir(parents=True, exist_ok=True)
        source.replace(target)


def write_json(path: Path, value: object) -> None:
    """Write a value as indented JSON, atomically. NaN is refused, since JSON does not have it."""
    with atomically(path) as draft:
        draft.write_text(json.dumps(value, indent=2, allow_nan=False) + "\n", "utf-8")


def inert(cell: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run as a formula. Other values are unchanged."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def write_table(path: Path, table: "pd.DataFrame") -> None:
    """Write a table as a CSV file that is safe to open in a spreadsheet, atomically."""
    with atomically(path) as draft:
        table.map(inert).to_csv(draft, index=False, float_format="%.6g", errors="backslashreplace")


def read_json(path: Path) -> Any:
    """Read a JSON file, with a clear error if it is missing or damaged."""
    try:
        return json.loads(require(path).read_bytes())
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise VectionError(f"{path} is damaged: it is not valid JSON ({error})") from None


def check_version(path: Path, found: object, supported: int) -> None:
    """Raise an error if a file's format version is newer than this release of vection can read."""
    if not isinstance(found, int) or found > supported:
        raise VectionError(
            f"{path} has format version {found}, and this vection reads up to {supported}. Upgrade vection."
        )
