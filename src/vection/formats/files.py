"""Finding users' files, and writing ours so that a failure leaves nothing half done."""

import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from natsort import natsorted, ns

from vection.console import VectionError

_CLUTTER = {"thumbs.db", "desktop.ini", "__macosx"}


def entries(folder: Path) -> list[Path]:
    """What a folder holds, in natural order, without hidden files and other systems' clutter."""
    names = os.listdir(folder) if folder.is_dir() else []
    names = sorted(n for n in names if not n.startswith(".") and n.lower() not in _CLUTTER)
    return [folder / name for name in natsorted(names, alg=ns.PATH | ns.IGNORECASE)]


def files(folder: Path, suffixes: Collection[str]) -> list[Path]:
    return [path for path in entries(folder) if path.suffix.lower() in suffixes]


def subfolders(folder: Path) -> list[Path]:
    return [path for path in entries(folder) if path.is_dir()]


def walk(folder: Path, depth: int = 8) -> Iterator[Path]:
    """The folder and those below it. The depth is bounded because links can form a loop."""
    yield folder
    for child in subfolders(folder) if depth else []:
        yield from walk(child, depth - 1)


def require(path: Path) -> Path:
    if not path.exists():
        raise VectionError(f"{path} does not exist")
    return path


def digest(path: Path) -> str:
    """64 bits that change when the file's content does, in hexadecimal."""
    with require(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


@contextmanager
def atomically(target: Path) -> Iterator[Path]:
    """Give a path to write a file or folder at, and move it to `target` if the block succeeds.

    A folder is merged into one that already exists, so that the user's other files stay.
    """
    target = target.absolute()
    nearest = next(folder for folder in (target, *target.parents) if folder.is_dir())
    scratch = Path(tempfile.mkdtemp(prefix=".partial-", dir=nearest))
    try:
        draft = scratch / (target.name or "root")
        yield draft
        if target.exists() and target.is_dir() != draft.is_dir():
            kind = "folder" if target.is_dir() else "file"
            raise VectionError(f"{target} is an existing {kind}. Choose another name.")
        _move(draft, target)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def fresh_folder(target: Path) -> Iterator[Path]:
    """Give an empty folder that replaces `target`, one of a stage's outputs, if the block succeeds."""
    with atomically(target) as draft:
        draft.mkdir()
        yield draft
        for old in set(target.absolute().glob("*")) - {draft.parent}:  # The draft may be in there too.
            shutil.rmtree(old) if old.is_dir() else old.unlink()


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
