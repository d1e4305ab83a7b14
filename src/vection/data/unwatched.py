"""The files that DVC cannot see: linked folders are refused, and changes to the rest are noticed.

DVC lists a dependency with `os.walk`. So it follows a link to a file, and a dependency that is itself a
link, but not a link to a folder inside one. Nor does it see what a table names outside `data.path`.
"""

import os
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from vection.core.console import VectionError, some, track, warn
from vection.formats.files import digest, entries, read_json, walk, write_json

RECORD = "unwatched.json"


def refuse_linked_folders(root: Path, watched: Path, section: str) -> None:
    """Refuse a dataset at `root` that lies in, or holds, a link to a folder outside `watched`."""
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
    """The files, among those `used`, that a table names outside `watched`."""
    top, real_top = os.path.abspath(watched), os.path.realpath(watched)
    outside = [
        Path(os.path.relpath(path))
        for path in (Path(os.path.abspath(path)) for path in dict.fromkeys(used))
        if not path.is_relative_to(top) and not Path(os.path.realpath(path)).is_relative_to(real_top)
    ]
    if outside:
        warn(
            f"{outside[0]} is outside {section}.path, so DVC will not notice when it changes. "
            f"Point {section}.path at a folder that holds all of the files."
        )
    return outside


def record_unwatched(folder: Path, root: Path, places: Iterable[Path]) -> None:
    """Note the content of these files and folders in the prepared `folder`, by their paths from `root`."""
    if names := [Path(os.path.relpath(place, root)).as_posix() for place in places]:
        write_json(folder / RECORD, {"places": names, "digests": _digests(root, names)})


def check_unwatched(folder: Path, root: Path) -> None:
    """Refuse prepared data whose files have changed behind DVC's back."""
    if not (folder / RECORD).exists():
        return
    record = read_json(folder / RECORD)
    before, now = record["digests"], _digests(root, record["places"])
    if changed := [root / name for name in before | now if before.get(name) != now.get(name)]:
        raise VectionError(
            f"{some(changed)} changed since the data was prepared. DVC cannot see that, because it is "
            "outside data.path. Run `dvc repro --force prepare`, then `dvc repro`."
        )


def _digests(root: Path, places: list[str]) -> dict[str, str]:
    """Of whole folders, since a log, a table or a new frame changes the samples as much as an image does."""
    found = [root / place for place in places]
    found += [path for place in found if place.is_dir() for below in walk(place) for path in entries(below)]
    paths = [path for path in found if path.is_file()]
    return {
        path.relative_to(root).as_posix(): _digest(
            path.absolute(), path.stat().st_ino, path.stat().st_ctime_ns
        )
        for path in track(paths, "Checking files that DVC cannot see", len(paths))
    }


@cache
def _digest(path: Path, inode: int, changed: int) -> str:
    """Cached because a stage reads both splits."""
    return digest(path)
