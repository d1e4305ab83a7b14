"""Finding the images that a log names, though it may have been moved, or made on another machine.

All images of one logged folder are taken from one place. Runs often number their frames identical, so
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
    """The path of an image as a log gives it, which may not exist on this machine.

    Attributes:
        home: the folder that holds the log.
        folder: the logged folder, with forward slashes and a final one; or empty, for a bare file name.
        name: the image's file name.
    """

    home: Path
    folder: str
    name: str


def logged(home: Path, entry: str) -> Logged:
    """Split an image's path, as a log in the folder `home` gives it, into its folder and its file name."""
    folder, slash, name = entry.strip().replace("\\", "/").rpartition("/")
    return Logged(home, folder + slash, name)


def find_images(images: Iterable[Logged]) -> dict[Logged, Path]:
    """Map each logged image to its file on this machine. A missing one maps to where it should be."""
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
    """List the folders in which to look for the images `names` that were logged in `folder`, the best first.

    The logged folder is used if it holds some of them. A folder beside the log is also sought: by the longest
    ending of the logged path, and then among `IMAGE_FOLDERS`. If both exist, the one beside the log is
    preferred only if its images are exact copies.
    """
    usual = [home / name for name in IMAGE_FOLDERS if (home / name).is_dir()]
    if not folder:
        return [home, *usual]

    def holds_some(place: Path) -> bool:
        return os.path.isdir(place) and any(os.path.isfile(as_stored(place / name)) for name in names)

    parts = _parts(folder)
    written = as_stored(home / folder)
    endings = (as_stored(home.joinpath(*parts[start:])) for start in range(len(parts) + 1))
    local = next(filter(holds_some, [*endings, *usual]), None)
    if local is None or not holds_some(written):
        return [local or written]
    if local.samefile(written):
        return [local]
    pairs = [(local / name, written / name) for name in names]
    identical = [filecmp.cmp(*pair, shallow=False) for pair in pairs if all(map(_has_content, pair))]
    if identical and all(identical):  # The log was copied with its images, and DVC watches the copies.
        return [local, written]
    warn(
        f"the images in {written} are used, as the log says, though {local} has others of the same "
        "names. To use those, make the log's paths relative."
    )
    return [written]


def _has_content(path: Path) -> bool:
    """Tell whether `path` is a file that is not empty."""
    return os.path.isfile(path) and os.path.getsize(path) > 0


def _parts(folder: str) -> list[str]:
    """Split a logged folder into its names, without `.` and `..`."""
    return [part for part in folder.split("/") if part not in ("", ".", "..")]


def _check_distinct(found: dict[Logged, Path]) -> None:
    """Refuse to give one file to images that were logged in different folders."""
    owners: dict[Path, Logged] = {}
    for image, path in found.items():
        owner = owners.setdefault(path, image)
        if owner.folder == image.folder or not os.path.isfile(path):
            continue
        both = (owner, image)
        # Two spellings are taken for one folder if one path is the ending of the other.
        steps = zip(*(reversed(_parts(one.folder.casefold())) for one in both), strict=False)
        folders_differ = any(a != b for a, b in steps)
        if folders_differ and not all(os.path.isfile(one.home / one.folder / one.name) for one in both):
            raise VectionError(
                f"{owner.folder}{owner.name} and {image.folder}{image.name} are both logged, but only "
                f"{path} is here. Give each run's images a folder of its logged name, beside the log."
            )
