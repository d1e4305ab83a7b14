"""Finding the images that a log names, though it may have been moved, or made on another machine.

All images of one logged folder are taken from one place. Runs often number their frames alike, so
a search file by file would fill one run's gaps with another's images.
"""

import filecmp
import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from vection.core.console import VectionError, warn
from vection.formats.spelling import as_stored

IMAGE_FOLDERS = ("IMG", "img", "images")


class Logged(NamedTuple):
    """An image as a log names it.

    Attributes:
        home: the folder that holds the log.
        folder: as written, with forward slashes and a final one; or empty.
    """

    home: Path
    folder: str
    name: str


def logged(home: Path, entry: str) -> Logged:
    folder, slash, name = entry.strip().replace("\\", "/").rpartition("/")
    return Logged(home, folder + slash, name)


def find_images(images: Iterable[Logged]) -> dict[Logged, Path]:
    """Where each image is; or, if it is missing, where it belongs."""
    groups: dict[tuple[Path, str], dict[str, None]] = {}
    for image in images:
        groups.setdefault((image.home, image.folder), {})[image.name] = None
    found = {}
    for (home, folder), names in groups.items():
        places = _places(home, folder, list(names))
        for name in names:
            paths = [as_stored(place / name) for place in places]
            found[Logged(home, folder, name)] = next(filter(os.path.isfile, paths), paths[0])
    _check_distinct(found)
    return found


def _places(home: Path, folder: str, names: list[str]) -> list[Path]:
    """The folders that hold the images which were logged in `folder`, the best first."""
    usual = [home / name for name in IMAGE_FOLDERS if (home / name).is_dir()]
    if not folder:
        return [home, *usual]

    def holds_some(place: Path) -> bool:
        return os.path.isdir(place) and any(os.path.isfile(as_stored(place / name)) for name in names)

    parts, written = _parts(folder), as_stored(home / folder)
    endings = (as_stored(home.joinpath(*parts[start:])) for start in range(len(parts) + 1))
    local = next(filter(holds_some, [*endings, *usual]), None)
    if local is None or not holds_some(written):
        return [local or written]
    if local.samefile(written):
        return [local]
    pairs = [(local / name, written / name) for name in names]
    alike = [filecmp.cmp(*pair, shallow=False) for pair in pairs if all(map(_has_content, pair))]
    if alike and all(alike):  # The log was copied with its images, and DVC watches the copies.
        return [local, written]
    warn(
        f"the images in {written} are used, as the log says, though {local} has others of the same "
        "names. To use those, make the log's paths relative."
    )
    return [written]


def _has_content(path: Path) -> bool:
    return os.path.isfile(path) and os.path.getsize(path) > 0


def _parts(folder: str) -> list[str]:
    return [part for part in folder.split("/") if part not in ("", ".", "..")]


def _check_distinct(found: dict[Logged, Path]) -> None:
    """Refuse to give one file to images that were logged in different folders."""
    owners: dict[Path, Logged] = {}
    for image, path in found.items():
        owner = owners.setdefault(path, image)
        if owner.folder == image.folder or not os.path.isfile(path):
            continue
        both = (owner, image)
        steps = zip(*(reversed(_parts(one.folder.casefold())) for one in both), strict=False)
        if any(a != b for a, b in steps) and not all(
            os.path.isfile(x.home / x.folder / x.name) for x in both
        ):
            raise VectionError(
                f"{owner.folder}{owner.name} and {image.folder}{image.name} are both logged, but only "
                f"{path} is here. Give each run's images a folder of its logged name, beside the log."
            )
