"""How a dataset is laid out on disk, and finding out which format a folder has."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from vection.core.console import VectionError, some
from vection.core.tasks import Row
from vection.formats.files import entries, subfolders
from vection.params.data import DataParams

SEARCH_DEPTH = 2
"""Archives unpack into a folder or two of their own, so a dataset may sit this far down."""


@dataclass(frozen=True)
class Context:
    """What listing a dataset may need.

    Attributes:
        scratch: a folder for any frames that it decodes.
        labels: whether labels are wanted. If not, it does not matter that some are missing.
    """

    data: DataParams
    scratch: Path
    labels: bool = True


@dataclass(frozen=True)
class DatasetFormat:
    """
    Attributes:
        expects: what the format looks like, for error messages.
        matches: whether a path has this format.
        samples: its rows. Each has an `id`, a `scene`, and its files as paths. A row may add its
            `time` within the scene (by default, its place in the list), its official `split`, and
            the `pass` of a renderer that its frames come from.
        fallback: whether the format is so loose that `auto` must rule out all others first.
    """

    expects: str
    matches: Callable[[Path], bool]
    samples: Callable[[Path, Context], Iterable[Row]]
    fallback: bool = False


def is_empty(path: Path) -> bool:
    """Whether a folder holds nothing but its README."""
    return path.is_dir() and all(entry.stem.lower() == "readme" for entry in entries(path))


def above(folder: Path) -> Path:
    """The folder's parent, also for `.` and `..`."""
    return Path(os.path.normpath(folder / ".."))


def nearby(folder: Path, names: Sequence[str], levels: int) -> Path | None:
    """The nearest such file in `folder`, or up to `levels` above it or above where it links to.

    Publishers offer some lists as downloads of their own, which users leave beside the dataset.
    """
    for place in (folder, folder.resolve()):
        for _ in range(levels + 1):
            if found := next((place / name for name in names if (place / name).is_file()), None):
                return found
            place = above(place)
    return None


def unpacked(root: Path, part: str, archives: str) -> Path:
    """`root / part`, or that part of a download which was unpacked into a folder of its own in `root`.

    Args:
        archives: a glob pattern for the names of the dataset's downloads.
    """
    if (root / part).is_dir():
        return root / part
    return min(root.glob(f"{archives}/{part}"), default=root / part)


def recognise(
    formats: Mapping[str, DatasetFormat], name: str, path: Path, section: str | None
) -> tuple[str, Path]:
    """The format at or just below `path`, and its root. `name` may be `auto`.

    Args:
        section: where in params.yaml `name` and `path` come from, if they do, for error messages.
    """
    if name != "auto" and name not in formats:
        known = ", ".join(["auto", "synthetic", *formats])
        raise VectionError(
            f'params.yaml: {section}.format must be one of {known}, not "{name}". '
            "A reader of your own in src/ is named module:Name."
        )
    if not path.exists():
        raise VectionError(f"params.yaml: {section}.path: {path} does not exist")
    if is_empty(path):
        raise VectionError(
            f"{path} is empty. Put a dataset there" + (f", or change {section}.path." if section else ".")
        )

    allowed = formats if name == "auto" else {name: formats[name]}
    for found in datasets_in(allowed, path):
        if len(found) > 1:
            places = some([root for _, root in found])
            raise VectionError(
                f"{path} holds several datasets: {places}. Name one, or list them in data.mix."
            )
        if found:
            return found[0]
    if key := _first_match(allowed, path):
        return key, path
    if name != "auto":
        raise VectionError(f"{path} is not laid out as {name}, which needs {formats[name].expects}")
    raise VectionError(f"{path} has none of the known formats ({', '.join(formats)}). See docs/data.md.")


def datasets_in(formats: Mapping[str, DatasetFormat], path: Path) -> Iterator[list[tuple[str, Path]]]:
    """The format and root of each dataset at `path`; then of those one folder down; and so on."""
    exact = {key: dataset_format for key, dataset_format in formats.items() if not dataset_format.fallback}
    roots = [path]
    for depth in range(SEARCH_DEPTH + 1):
        matches = {root: _first_match(exact, root) for root in roots}
        yield [(key, root) for root, key in matches.items() if key]
        if depth < SEARCH_DEPTH:
            roots = [folder for root, key in matches.items() if not key for folder in subfolders(root)]


def _first_match(formats: Mapping[str, DatasetFormat], root: Path) -> str | None:
    return next((name for name, dataset_format in formats.items() if dataset_format.matches(root)), None)


def list_samples(formats: Mapping[str, DatasetFormat], name: str, root: Path, context: Context) -> list[Row]:
    rows = list(formats[name].samples(root, context))
    if not rows:
        raise VectionError(f"{root} has no samples. The {name} format needs {formats[name].expects}.")
    return rows
