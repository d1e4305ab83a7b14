"""Turning the data sources that params.yaml names into a manifest: list, check, split and mix them."""

import hashlib
import math
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from vection.core.console import VectionError, say, track, warn
from vection.core.overlapping import overlapped
from vection.core.tasks import TASKS, Row
from vection.data.dataset_format import Context, list_samples, recognise
from vection.data.downloads import with_preferred
from vection.data.duplicates import with_copies_together, without_leaks, without_linked_twins
from vection.data.flow.label_check import SAMPLES_CHECKED, LabelledPair, warn_if_contradicted
from vection.data.flow.remixing import remix
from vection.data.manifest import Manifest
from vection.data.reader import read_own
from vection.data.splitting import split
from vection.data.tasks import DATA
from vection.data.unwatched import find_unwatched, refuse_linked_folders
from vection.formats.files import digest
from vection.formats.images import stacks
from vection.params.data import DataParams, Source
from vection.params.own_code import is_own

SYNTHETIC = "synthetic"
REMIXED = "remixed"
_FRAMES_OF_FLOW = {"flow": ("frame1", "frame2"), "sceneflow": ("left1", "left2")}
"""For each task with flow labels, the two images that the flow leads from and to."""


def prepare(
    task: str, data: DataParams, folder: Path, section: str | None = "data", limit: int | None = None
) -> Manifest:
    """List, check, split and mix the sources that `data` names, into one manifest.

    Args:
        folder: where decoded and generated files go.
        section: the section of params.yaml that `data.path` came from, for error messages. It is None for
            a path from the command line, which DVC need not watch.
        limit: if given, only about this many of each dataset's samples are taken, evenly spread.

    Returns:
        Every sample, with its `split`, its `source`, and that source's `weight`: its fraction of a batch.
    """
    data = with_preferred(task, data)
    sources = data.mix or [Source(format=data.format)]
    total_weight = sum(source.weight for source in sources)
    sources_fraction = 1 - data.synthetic_share - data.remix_share
    rows = []
    format_names = []
    places = []
    used_paths = []
    for number, source in enumerate(sources):
        context = Context(data, folder / f"source{number}")
        name, source_rows, paths = _read_source(task, source, context, section, limit)
        format_names.append(name)
        places.append(paths[0].as_posix() if paths else name)
        used_paths += paths
        id_prefix = f"{source.subdir or name}/" if source.subdir or len(sources) > 1 else ""
        tag = {"source": f"{number}:{name}", "weight": sources_fraction * source.weight / total_weight}
        rows += [row | tag | {"id": id_prefix + row["id"]} for row in source_rows]
    rows = without_leaks(rows)
    if data.remix_share:
        rows += _remix(task, rows, data)
    if data.synthetic_share:
        # These only keep the model from forgetting, so validation stays on the user's own data.
        tag = {"source": SYNTHETIC, "weight": data.synthetic_share}
        synthetic_rows = _generate(task, Context(data, folder / SYNTHETIC))
        rows += [row | tag for row in synthetic_rows if row["split"] == "train"]
    root = data.path.parent if data.path.is_file() else data.path
    manifest = Manifest.of(task, " + ".join(format_names), rows, root, folder)
    unwatched = find_unwatched(used_paths, data.path, section) if section else []
    return replace(manifest, unwatched=unwatched, places=places)


def _generate(task: str, context: Context) -> list[Row]:
    """List the task's synthetic samples as manifest rows, each assigned to training or validation."""
    rows = DATA[task].generate(context.data, context.scratch)
    return [row | {"generated": True, "labelled": True} | _fingerprint(task, row) for row in rows]


def _remix(task: str, rows: list[Row], data: DataParams) -> list[Row]:
    """Return rows for synthetic training scenes that are built from the user's own training frames."""
    real = [row for row in rows if row["split"] == "train" and "generated" not in row]
    if not (real and task == "flow"):
        raise VectionError(
            "params.yaml: data.remixShare needs task flow, and frames of your own at data.path"
        )
    tag = {
        "split": "train",
        "generated": True,
        "labelled": True,
        "source": REMIXED,
        "weight": data.remix_share,
    }
    return [row | tag for row in remix(real, data)]


def _read_source(
    task: str, source: Source, context: Context, section: str | None, limit: int | None
) -> tuple[str, list[Row], list[Path]]:
    """List, check and split the samples of one source.

    Returns:
        The name of its format; its rows, each with its `split`; and the user's paths that they came from,
        the dataset's root first. A synthetic source has no paths.
    """
    if source.format == SYNTHETIC:
        return SYNTHETIC, _generate(task, context), []
    formats = DATA[task].formats
    watched = context.data.path
    if is_own(source.format):
        name, root = source.format, watched / source.subdir
    else:
        name, root = recognise(formats, source.format, watched / source.subdir, section)
    if section:
        refuse_linked_folders(root, watched, section)
    if is_own(name):
        rows = read_own(task, name, root, context, section or "evaluate")
    else:
        rows = list_samples(formats, name, root, context)
    if limit:
        rows = rows[:: max(1, len(rows) // limit)]
    used = [root, *(path for row in rows for path in _files(row) if not path.is_relative_to(context.scratch))]
    _check(task, rows)
    _warn_of_stacks(task, rows)
    _check_flow_labels(task, rows, root)
    rows = with_copies_together(without_linked_twins(rows, root), root)
    say(f"{root}: {len(rows):,} samples in the {name} format")

    sides = split(rows, context.data.validation_share)
    if section == "data" and context.data.validation_share and "validation" not in sides:
        warn(f"{root} is too small to split, so all of it is used for training and none for validation")
    return name, [row | {"split": side} for row, side in zip(rows, sides, strict=True)], used


def _files(row: Row) -> list[Path]:
    """List every file that a sample depends on, including the videos that its frames were decoded from."""
    origins = [path for path, _ in row.get("origins", ())]
    return [value for value in row.values() if isinstance(value, Path)] + origins


def _check(task: str, rows: list[Row]) -> None:
    """Load every sample once, so that a damaged file is found now and not hours into training.

    Each sample's row gains the hashes of its content, and a `labelled` flag.
    """

    def check(row: Row) -> None:
        """Load one sample to check it, and record its content hashes and whether it has ground truth."""
        sample = DATA[task].load(row, True)
        row.update(_fingerprint(task, row), labelled=bool(sample.keys() & TASKS[task].outputs.keys()))
        row.pop("origins", None)

    for _ in track(overlapped(check, rows), "Checking files", len(rows)):
        pass


def _check_flow_labels(task: str, rows: list[Row], root: Path) -> None:
    """Compare the flow labels of a few evenly spread samples with their frames, and warn if they disagree."""

    def labelled_pair(row: Row) -> LabelledPair:
        """Load a sample's two frames and its ground-truth flow."""
        sample = DATA[task].load(row, True)
        first, second = _FRAMES_OF_FLOW[task]
        return LabelledPair(sample[first], sample[second], sample["flow"], row["flow"])

    labelled = [row for row in rows if "flow" in row]
    if labelled:
        step = math.ceil(len(labelled) / SAMPLES_CHECKED)
        warn_if_contradicted(map(labelled_pair, labelled[::step]), root)


def _warn_of_stacks(task: str, rows: list[Row]) -> None:
    """Warn if a file that is listed as one frame is a TIFF stack, of which only the first page is read."""
    for frame in dict.fromkeys(row[name] for row in rows for name in TASKS[task].frames):
        if frame.suffix.lower() in (".tif", ".tiff") and stacks(frame):
            warn(f"{frame} holds several frames, and only its first is used. Save each in a file of its own.")
            return


@lru_cache(maxsize=64)
def _file_digest(path: Path, modified: int) -> str:
    """Hash a file's content, with a cache since neighbouring samples share files.

    Args:
        modified: the file's modification time. It only keeps the cache from going stale.
    """
    return digest(path)


def _fingerprint(task: str, row: Row) -> Row:
    """Hash a sample's files, and return the manifest columns `digest` and `keys` that identify it.

    `digest` covers all of its files, so that DVC sees any edit. `keys` has a hash for each image, by which
    `evaluate` recognises what a model was trained on.

    A format that decodes or shrinks frames gives a row `origins`: the user's file, and the place in it, of
    each frame that the sample spans. These add keys that no setting changes. The stored frames' keys stay
    beside them, since older checkpoints know only those.
    """
    digests = {
        name: _file_digest(row[name], row[name].stat().st_mtime_ns)
        for name in DATA[task].files
        if name in row
    }
    if not digests:
        return {"keys": None}
    keys = [_short_hash(f"{digests[name]}{row.get('index', '')}") for name in TASKS[task].frames]
    for path, place in row.get("origins", ()):
        keys.append(_short_hash(f"{_file_digest(path, path.stat().st_mtime_ns)}{place or ''}"))
    return {"keys": " ".join(dict.fromkeys(keys)), "digest": _short_hash(str(digests))}


def _short_hash(text: str) -> str:
    """Return a 64-bit hash of some text, in hexadecimal."""
    return hashlib.sha256(text.encode()).hexdigest()[:16]
