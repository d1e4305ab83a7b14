"""Describing how a dataset is laid out on disk, and recognising which format a folder has."""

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
    """The settings that a dataset format may need while it lists its samples.

    Attributes:
        data: the `data` section of params.yaml.
        scratch: a folder for any frames that the format decodes.
        labels: whether labels are wanted. If not, it does not matter that some are missing.
    """

    data: DataParams
    scratch: Path
    labels: bool = True


@dataclass(frozen=True)
class DatasetFormat:
    """One way to lay a dataset out on disk: how to recognise it, and how to list its samples.

    Attributes:
        expects: what the layout looks like, for error messages.
        matches: tells whether a path has this format.
        samples: lists its rows. Each has an `id`, a `scene`, and its files as paths. A row may add its
            `time` within the scene (by default, its place in the list), its official `split`, and
            the renderer's `pass` that its frames come from.
        fallback: whether the format is so loose that `auto` must rule out all others first.
    """

    expects: str
    matches: Callable[[Path], bool]
    samples: Callable[[Path, Context], Iterable[Row]]
    fallback: bool = False


def is_empty(path: Path) -> bool:
    """Tell whether a path is a folder that holds nothing, or only a README."""
    return path.is_dir() and all(entry.stem.lower() == "readme" for entry in entries(path))


def above(folder: Path) -> Path:
    """Return a folder's parent. Unlike `Path.parent`, this is also right for `.` and `..`."""
    return Path(os.path.normpath(folder / ".."))


def nearby(folder: Path, names: Sequence[str], levels: int) -> Path | None:
    """Find the nearest file with one of these names, in `folder` or up to `levels` above it.

    Publishers offer some lists as downloads of their own, which users leave beside the dataset. If `folder`
    is a link, the folders above its target are searched too.
    """
    for place in (folder, folder.resolve()):
        for _ in range(levels + 1):
            for name in names:
                if (place / name).is_file():
                    return place / name
            place = above(place)
    return None


def unpacked(root: Path, part: str, archives: str) -> Path:
    """Find a subfolder of a dataset, directly in `root` or inside a folder named after its archive.

    Args:
        part: its path within the dataset, such as `training/flow`.
        archives: a glob pattern for the names of the dataset's downloads.

    Returns:
        The part's folder, or `root / part` if there is none.
    """
    if (root / part).is_dir():
        return root / part
    return min(root.glob(f"{archives}/{part}"), default=root / part)


def recognise(
    formats: Mapping[str, DatasetFormat], name: str, path: Path, section: str | None
) -> tuple[str, Path]:
    """Find the one dataset at `path` or just below it.

    Args:
        name: the format to look for, or `auto` for any of `formats`.
        section: the section of params.yaml that `name` and `path` come from, if any, for error messages.

    Returns:
        The name of the dataset's format, and its root.
    """
    if name != "auto" and name not in formats:
        known = ", ".join(["auto", "synthetic", *formats])
        key = f"params.yaml: {section}.format" if section else "--format"
        raise VectionError(
            f'{key} must be one of {known}, not "{name}". A reader of your own in src/ is named module:Name.'
        )
    if not path.exists():
        key = f"params.yaml: {section}.path: " if section else ""
        raise VectionError(f"{key}{path} does not exist")
    if is_empty(path):
        alternative = f", or change {section}.path" if section else ""
        raise VectionError(f"{path} is empty. Put a dataset there{alternative}.")

    allowed = formats if name == "auto" else {name: formats[name]}
    for found in datasets_in(allowed, path):
        if len(found) > 1:
            places = some([root for _, root in found])
            raise VectionError(
                f"{path} holds several datasets: {places}. Name one, or list them in data.mix."
            )
        if found:
            return found[0]
    fallback = _first_match(allowed, path)
    if fallback:
        return fallback, path
    if name != "auto":
        raise VectionError(f"{path} is not laid out as {name}, which needs {formats[name].expects}")
    raise VectionError(
        f"{path} has none of the known formats ({', '.join(formats)}). "
        "Name the folder that holds the dataset, in its original layout."
    )


def datasets_in(formats: Mapping[str, DatasetFormat], path: Path) -> Iterator[list[tuple[str, Path]]]:
    """Search `path` for datasets one level at a time, leaving out the loose `fallback` formats.

    Yields:
        For `path` itself, and then for each level below it, the format and root of each dataset there.
    """
    exact = {key: dataset_format for key, dataset_format in formats.items() if not dataset_format.fallback}
    roots = [path]
    for depth in range(SEARCH_DEPTH + 1):
        matches = {root: _first_match(exact, root) for root in roots}
        yield [(key, root) for root, key in matches.items() if key]
        if depth < SEARCH_DEPTH:
            roots = [folder for root, key in matches.items() if not key for folder in subfolders(root)]


def _first_match(formats: Mapping[str, DatasetFormat], root: Path) -> str | None:
    """Return the name of the first dataset format that matches the layout of `root`, or None."""
    return next((name for name, dataset_format in formats.items() if dataset_format.matches(root)), None)


def list_samples(formats: Mapping[str, DatasetFormat], name: str, root: Path, context: Context) -> list[Row]:
    """List the rows of the dataset at `root`, which has the format `name`. An empty one is refused."""
    rows = list(formats[name].samples(root, context))
    if not rows:
        raise VectionError(f"{root} has no samples. The {name} format needs {formats[name].expects}.")
    return rows
