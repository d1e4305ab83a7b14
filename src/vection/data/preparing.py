"""Listing, checking, splitting and mixing the sources that params.yaml names."""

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
    task: str, data: DataParams, folder: Path, section: str = "data", limit: int | None = None
) -> Manifest:
    """Every sample, with its `split`, its `source`, and the `weight` of that source in a batch.

    Args:
        folder: where decoded and generated files go.
        section: the section of params.yaml that `data.path` came from, for error messages.
        limit: take only about so many of each dataset's samples, evenly spread.
    """
    data = with_preferred(task, data)
    sources = data.mix or [Source(format=data.format)]
    total = sum(source.weight for source in sources)
    rows, names, places, used = [], [], [], []
    for number, source in enumerate(sources):
        context = Context(data, folder / f"source{number}")
        name, found, files = _read_source(task, source, context, section, limit)
        names.append(name)
        places.append(files[0].as_posix() if files else name)
        used += files
        weight = (1 - data.synthetic_share - data.remix_share) * source.weight / total
        prefix = f"{source.subdir or name}/" if source.subdir or len(sources) > 1 else ""
        tag = {"source": f"{number}:{name}", "weight": weight}
        rows += [row | tag | {"id": prefix + row["id"]} for row in found]
    rows = without_leaks(rows)
    if data.remix_share:
        rows += _remix(task, rows, data)
    if data.synthetic_share:
        # These guard against forgetting. Validation should say how the user's own data fares.
        tag = {"source": SYNTHETIC, "weight": data.synthetic_share}
        extra = _generate(task, Context(data, folder / SYNTHETIC))
        rows += [row | tag for row in extra if row["split"] == "train"]
    root = data.path.parent if data.path.is_file() else data.path
    manifest = Manifest.of(task, " + ".join(names), rows, root, folder)
    return replace(manifest, unwatched=find_unwatched(used, data.path, section), places=places)


def _generate(task: str, context: Context) -> list[Row]:
    rows = DATA[task].generate(context.data, context.scratch)
    return [row | {"generated": True, "labelled": True} | _fingerprint(task, row) for row in rows]


def _remix(task: str, rows: list[Row], data: DataParams) -> list[Row]:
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
    task: str, source: Source, context: Context, section: str, limit: int | None
) -> tuple[str, list[Row], list[Path]]:
    """Its format's name, its rows, and the user's folder and files that they came from."""
    if source.format == SYNTHETIC:
        return SYNTHETIC, _generate(task, context), []
    formats, watched = DATA[task].formats, context.data.path
    if is_own(source.format):
        name, root = source.format, watched / source.subdir
        refuse_linked_folders(root, watched, section)
        rows = read_own(task, name, root, context, section)
    else:
        name, root = recognise(formats, source.format, watched / source.subdir, section)
        refuse_linked_folders(root, watched, section)
        rows = list_samples(formats, name, root, context)
    rows = rows[:: max(1, len(rows) // (limit or len(rows)))]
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
    origins = [path for path, _ in row.get("origins", ())]
    return [value for value in row.values() if isinstance(value, Path)] + origins


def _check(task: str, rows: list[Row]) -> None:
    """Read every sample now, rather than fail hours into training; and fingerprint it."""

    def check(row: Row) -> None:
        sample = DATA[task].load(row, True)
        row.update(_fingerprint(task, row), labelled=bool(sample.keys() & TASKS[task].outputs.keys()))
        row.pop("origins", None)

    for _ in track(overlapped(check, rows), "Checking files", len(rows)):
        pass


def _check_flow_labels(task: str, rows: list[Row], root: Path) -> None:
    """Compare the flow labels of a few evenly spread samples with their frames, and warn if they disagree."""

    def labelled_pair(row: Row) -> LabelledPair:
        sample = DATA[task].load(row, True)
        first, second = _FRAMES_OF_FLOW[task]
        return LabelledPair(sample[first], sample[second], sample["flow"], row["flow"])

    labelled = [row for row in rows if "flow" in row]
    if labelled:
        step = math.ceil(len(labelled) / SAMPLES_CHECKED)
        warn_if_contradicted(map(labelled_pair, labelled[::step]), root)


def _warn_of_stacks(task: str, rows: list[Row]) -> None:
    frames = dict.fromkeys(row[name] for row in rows for name in TASKS[task].frames)
    if stack := next((f for f in frames if f.suffix.lower() in (".tif", ".tiff") and stacks(f)), None):
        warn(f"{stack} holds several frames, and only its first is used. Save each in a file of its own.")


@lru_cache(maxsize=64)
def _file_digest(path: Path, modified: int) -> str:
    """Cached because neighbouring samples share files, and an HDF5 file holds hundreds."""
    return digest(path)


def _fingerprint(task: str, row: Row) -> Row:
    """A `digest` of all files, so that DVC sees an edit; and `keys` to recognise the images by.

    A format that decodes or shrinks frames lists a row's `origins`: for each frame that it spans, the
    user's file and the frame's place in it. Those give keys that no setting changes. The stored frames'
    keys stay beside them, since they are all that older checkpoints know.
    """
    found = {
        name: _file_digest(row[name], row[name].stat().st_mtime_ns)
        for name in DATA[task].files
        if name in row
    }
    if not found:
        return {"keys": None}

    def short(text: str) -> str:
        return hashlib.sha256(text.encode()).hexdigest()[:16]

    keys = [short(f"{found[name]}{row.get('index', '')}") for name in TASKS[task].frames]
    for path, place in row.get("origins", ()):
        keys.append(short(f"{_file_digest(path, path.stat().st_mtime_ns)}{place or ''}"))
    return {"keys": " ".join(dict.fromkeys(keys)), "digest": short(str(found))}
