"""Finding users' files, and writing ours so that a failure leaves nothing half done."""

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

_SCRATCH = ".partial-"
_CLUTTER = {"thumbs.db", "desktop.ini", "__macosx"}


def entries(folder: Path) -> list[Path]:
    """What a folder holds, in natural order, without hidden files and other systems' clutter."""
    names = os.listdir(folder) if folder.is_dir() else []
    names = sorted(filter(_is_listed, names))
    return [folder / name for name in natsorted(names, alg=ns.PATH | ns.IGNORECASE)]


def _is_listed(name: str) -> bool:
    return not name.startswith(".") and name.lower() not in _CLUTTER


def files(folder: Path, suffixes: Collection[str]) -> list[Path]:
    return [path for path in entries(folder) if path.suffix.lower() in suffixes]


def subfolders(folder: Path) -> list[Path]:
    return [path for path in entries(folder) if path.is_dir()]


def walk(folder: Path, depth: int = 8) -> Iterator[Path]:
    """The folder and those below it, each once, however many links lead to it."""
    top, seen = Path(os.path.realpath(folder)), set()

    def below(parent: Path, depth: int) -> Iterator[Path]:
        real = Path(os.path.realpath(parent))
        if real in seen:
            return
        seen.add(real)
        yield parent
        for child in subfolders(parent) if depth else []:
            # A folder that will be reached by its own name keeps that name; one above would loop.
            goal = Path(os.path.realpath(child))
            listed = goal.is_relative_to(top) and all(map(_is_listed, goal.relative_to(top).parts))
            if not (child.is_symlink() and (listed or top.is_relative_to(goal))):
                yield from below(child, depth - 1)

    return below(folder, depth)


def require(path: Path) -> Path:
    if not path.exists():
        raise VectionError(f"{path} does not exist")
    return path


def digest(path: Path) -> str:
    """64 bits that change when the file's content does, in hexadecimal."""
    found = hashlib.sha256()
    with require(path).open("rb") as file:
        while block := file.read(2**20):
            found.update(block)
    return found.hexdigest()[:16]


@contextmanager
def atomically(target: Path) -> Iterator[Path]:
    """Give a path to write a file or folder at, and move it to `target` if the block succeeds.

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
            # The user never heard of the draft, and a full disk names no file at all.
            failed = Path(os.fsdecode(error.filename or draft))
            if not failed.is_relative_to(draft):
                raise
            raise _named(error, target / failed.relative_to(draft)) from None


@contextmanager
def _scratch(target: Path) -> Iterator[Path]:
    """A folder on `target`'s disk, locked so that a later run can tell if this one was killed."""
    nearest = next(folder for folder in (target.absolute(), *target.absolute().parents) if folder.is_dir())
    _remove_abandoned_once(nearest)
    with ExitStack() as stack:
        try:
            scratch = Path(tempfile.mkdtemp(prefix=_SCRATCH, dir=nearest))
            stack.callback(shutil.rmtree, scratch, ignore_errors=True)
            stack.enter_context(FileLock(scratch / "lock"))
        except OSError as error:
            raise _named(error, target) from None
        yield scratch


def _named(error: OSError, path: Path) -> OSError:
    return OSError(error.errno, error.strerror or f"could not be written ({error})", str(path))


def remove_abandoned(folder: Path) -> None:
    """Remove the drafts that killed runs left in `folder`."""
    for scratch in folder.glob(_SCRATCH + "?" * 8):
        with suppress(OSError, Timeout):
            # A run locks its folder before it puts anything in it.
            if set(os.listdir(scratch)) - {"lock"} or time.time() - scratch.stat().st_mtime > 60:
                FileLock(scratch / "lock").acquire(timeout=0).lock.release()
                shutil.rmtree(scratch)


_remove_abandoned_once = lru_cache(256)(remove_abandoned)  # Listing it for each file would be quadratic.


@contextmanager
def fresh_folder(target: Path) -> Iterator[Path]:
    """Give an empty folder that replaces `target`, one of a stage's outputs, if the block succeeds."""
    remove_abandoned(target.absolute().parent)
    with atomically(target) as draft:
        draft.mkdir()
        yield draft
        for old in set(target.absolute().glob("*")) - set(draft.parents):  # The draft may be in there too.
            shutil.rmtree(old) if old.is_dir() else old.unlink()


def _check_kinds(source: Path, target: Path) -> None:
    """Refuse, before anything is moved, to put a file in a folder's place or the reverse."""
    if not target.exists():
        return
    if target.is_dir() != source.is_dir():
        kind = "folder" if target.is_dir() else "file"
        raise VectionError(f"{target} is an existing {kind}. Choose another name.")
    for child in source.iterdir() if source.is_dir() else ():
        _check_kinds(child, target / child.name)


def _move(source: Path, target: Path) -> None:
    if source.is_dir() and target.is_dir():
        for child in list(source.iterdir()):
            _move(child, target / child.name)
    else:
        target.parent.mkdir(parents=True, exist_ok=True)
        source.replace(target)


def write_json(path: Path, value: object) -> None:
    with atomically(path) as draft:
        draft.write_text(json.dumps(value, indent=2, allow_nan=False) + "\n", "utf-8")


def inert(cell: object) -> object:
    """Text that a spreadsheet would run as a formula gets an apostrophe."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def write_table(path: Path, table: "pd.DataFrame") -> None:
    """A CSV file for people, with `inert` cells."""
    with atomically(path) as draft:
        table.map(inert).to_csv(draft, index=False, float_format="%.6g", errors="backslashreplace")


def read_json(path: Path) -> Any:
    try:
        return json.loads(require(path).read_bytes())
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise VectionError(f"{path} is damaged: it is not valid JSON ({error})") from None


def check_version(path: Path, found: object, supported: int) -> None:
    """Refuse a stored format that only a later release can read."""
    if not isinstance(found, int) or found > supported:
        raise VectionError(
            f"{path} has format version {found}, and this vection reads up to {supported}. Upgrade vection."
        )
