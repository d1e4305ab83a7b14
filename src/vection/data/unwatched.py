"""Guard against changes to data that DVC cannot see.

DVC lists a dependency with `os.walk`. So it follows a link to a file, and a dependency that is itself a
link, but not a link to a folder inside a dependency. We refuse such links. DVC also cannot see the files
that a table names outside `data.path`. We record their digests, and check them when the data is read.
"""

import os
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from vection.core.console import VectionError, some, track, warn
from vection.formats.files import digest, entries, read_json, walk, write_json

RECORD = "unwatched.json"
"""The file in the prepared folder that holds the digests of the data that DVC cannot see."""


def refuse_linked_folders(root: Path, watched: Path, section: str) -> None:
    """Refuse a dataset that lies in, or holds, a link to a folder that DVC does not watch.

    Args:
        root: the dataset's folder.
        watched: the path that the stage depends on.
        section: `data` or `evaluate`, whose `path` the error message tells the user to change.
    """
    top = Path(os.path.realpath(watched))
    for folder in walk(root) if root.is_dir() else []:
        real = Path(os.path.realpath(folder))
        named_within = Path(os.path.abspath(folder)).is_relative_to(os.path.abspath(watched))
        if named_within and not real.is_relative_to(top):
            raise VectionError(
                f"{folder} is reached through a link, so DVC would not see it change. Set {section}.path to "
                f"{real}. If that is only a part of the data, move it here, or link its files with `cp -Rs`."
            )


def find_unwatched(used: Iterable[Path], watched: Path, section: str) -> list[Path]:
    """Return the `used` files that lie outside the path that DVC watches, and warn if there are any.

    `section` is `data` or `evaluate`, whose `path` the warning tells the user to change.
    """
    top = os.path.abspath(watched)
    real_top = os.path.realpath(watched)
    outside = []
    for file in dict.fromkeys(used):
        path = Path(os.path.abspath(file))
        if not path.is_relative_to(top) and not Path(os.path.realpath(path)).is_relative_to(real_top):
            outside.append(Path(os.path.relpath(path)))
    if outside:
        warn(
            f"{outside[0]} is outside {section}.path, so DVC will not notice when it changes. "
            f"Point {section}.path at a folder that holds all of the files."
        )
    return outside


def record_unwatched(folder: Path, root: Path, places: Iterable[Path]) -> None:
    """Save the digests of files that DVC cannot see, for `check_unwatched` to compare later.

    Args:
        folder: the folder of prepared data, which receives the record.
        root: the dataset's folder. The record holds paths relative to it.
        places: the files and folders to record.
    """
    names = [Path(os.path.relpath(place, root)).as_posix() for place in places]
    if names:
        write_json(folder / RECORD, {"places": names, "digests": _digests(root, names)})


def check_unwatched(folder: Path, root: Path) -> None:
    """Refuse the prepared data in `folder` if any file that `record_unwatched` noted has changed since."""
    if not (folder / RECORD).exists():
        return
    record = read_json(folder / RECORD)
    before = record["digests"]
    now = _digests(root, record["places"])
    changed = [root / name for name in before | now if before.get(name) != now.get(name)]
    if changed:
        raise VectionError(
            f"{some(changed)} changed since the data was prepared. DVC cannot see that, because it is "
            "outside data.path. Run `dvc repro --force prepare`, then `dvc repro`."
        )


def _digests(root: Path, places: list[str]) -> dict[str, str]:
    """Return the digest of every file at or below `places`, by its path relative to `root`.

    Whole folders count, since a log, a table or a new frame changes the samples as much as an image does.
    """
    named = [root / place for place in places]
    folders = [folder for place in named if place.is_dir() for folder in walk(place)]
    within = [path for folder in folders for path in entries(folder)]
    files = [path for path in named + within if path.is_file()]

    digests = {}
    for path in track(files, "Checking files that DVC cannot see", len(files)):
        status = path.stat()
        name = path.relative_to(root).as_posix()
        digests[name] = _cached_digest(path.absolute(), status.st_ino, status.st_ctime_ns)
    return digests


@cache
def _cached_digest(path: Path, inode: int, changed_ns: int) -> str:
    """Return a file's digest, reading the file only once although a stage checks both of its splits.

    `inode` and `changed_ns` are only part of the cache's key, so that a changed file is read again.
    """
    return digest(path)
