"""Which predicted file belongs to which truth."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from vection.core.console import VectionError, some, warn
from vection.core.tasks import Row
from vection.data.dataset_format import Context, DatasetFormat
from vection.data.flow.datasets.benchmarks import sintel_invalid
from vection.data.sceneflow.datasets import things
from vection.data.sceneflow.datasets.kitti import LABELS, note_if_unoccluded
from vection.data.sceneflow.datasets.middlebury import MIDDLEBURY
from vection.formats.disparity import holds_disparity
from vection.formats.files import files, require, walk
from vection.formats.flow import SUFFIXES
from vection.formats.marks import EXTRAS
from vection.params.data import DataParams

Key = tuple[str, ...]

_FLOW_FOLDERS = (*LABELS["flow"], "other-gt-flow")
_DECORATION = re.compile(r"^(frame|flow|rgb|opticalflowintofuture)_?(?=\d)|_(flow|img1)$")
_PASS = re.compile(r"(?:frames_)?(clean|final)(?:pass(?:_webp)?)?", re.IGNORECASE)


@dataclass(frozen=True)
class Sample:
    """The files of one prediction, and those of its truth.

    Attributes:
        predicted: a file for each output that is scored.
        truth: their truth's files, named as in a manifest.
        rendering: the pass that the prediction's folders name, if any.
    """

    predicted: dict[str, Path]
    truth: Row
    rendering: str | None = None


def find_samples(predicted: Path, truth: Path) -> list[Sample]:
    """Scene flow, where both sides have all three of its outputs; otherwise flow, or a disparity."""
    if require(predicted).is_dir() != require(truth).is_dir():
        raise VectionError(f"{predicted} and {truth} must be two files or two folders")
    if not truth.is_dir():
        return _one_output({(): (predicted, truth)})
    ours = {name: folder for name in LABELS if (folder := within(predicted, LABELS[name]))}
    for dataset_format in (things.FULL, things.SUBSET):
        if dataset_format.matches(truth):
            return _flying_things(scored_outputs(ours), predicted, dataset_format, truth)
    if MIDDLEBURY.matches(truth):
        return _middlebury(ours.get("disparity1", predicted), truth)
    if not ours and within(truth, LABELS["disparity1"]) and _output_below(predicted) == "disparity1":
        ours = {"disparity1": predicted}  # Loose files, against a dataset's top folder.
    theirs = scored_outputs({name: folder for name in ours if (folder := within(truth, LABELS[name]))})
    for folder in theirs.values():
        note_if_unoccluded(folder)
    if theirs.keys() - {"flow"}:
        return _kitti({n: pair_files(ours[n], theirs[n]) for n in theirs}, within(truth, ["obj_map"]))
    if "flow" not in ours and (stereo := ours.get("disparity1")):
        return _one_output(pair_files(stereo, truth))
    return _one_output(pair_files(*(within(root, _FLOW_FOLDERS) or root for root in (predicted, truth))))


def within(root: Path, names: Sequence[str]) -> Path | None:
    """The first of these folders that a dataset or a submission has."""
    places = (top / name for name in names for top in (root / "training", root))
    return next((place for place in places if place.is_dir()), None)


def scored_outputs(folders: dict[str, Path]) -> dict[str, Path]:
    """All three outputs, or else one: flow, if it is there."""
    if len(folders) == len(LABELS) or not folders:
        return folders
    name = "flow" if "flow" in folders else next(iter(folders))
    return {name: folders[name]}


def _output_in(path: Path) -> str:
    return "disparity1" if holds_disparity(path) else "flow"


def _output_below(folder: Path) -> str:
    return _output_in(next(iter(_indexed(folder).values())))


def _one_output(pairs: Mapping[Key, tuple[Path, Path]]) -> list[Sample]:
    name = _output_in(next(iter(pairs.values()))[1])
    return [
        Sample({name: ours}, {name: theirs} | sintel_invalid(theirs), _pass_in(key[:-1]))
        for key, (ours, theirs) in pairs.items()
    ]


def _kitti(pairs: dict[str, dict[Key, tuple[Path, Path]]], objects: Path | None) -> list[Sample]:
    _check_same_samples(pairs.values())
    samples = []
    for key, (_, first) in next(iter(pairs.values())).items():
        ours, theirs = ({name: found[key][side] for name, found in pairs.items()} for side in (0, 1))
        theirs |= {"objects": objects / f"{first.stem}.png"} if objects else {}
        samples.append(Sample(ours, theirs, _pass_in(key[:-1])))
    return samples


def _middlebury(predicted: Path, root: Path) -> list[Sample]:
    """A prediction is named after its scene, or is the `disp0` in a folder that is."""
    listed = MIDDLEBURY.samples(root, Context(DataParams(), root))
    rows: dict[tuple[str, ...], Row] = {(row["id"].lower(),): row for row in listed if "disparity1" in row}
    if not rows:
        raise VectionError(f"{root} has no truth. It needs {MIDDLEBURY.expects}.")
    ours = {
        tuple(map(str.lower, key[:-1] if key[-1].startswith("disp0") else key)): path
        for key, path in _indexed(predicted).items()
    }
    matches = _match(ours, {key: row["id"] for key, row in rows.items()}, predicted, root)
    return [Sample({"disparity1": ours[key]}, rows[match]) for key, match in matches.items()]


def _flying_things(
    folders: dict[str, Path], predicted: Path, dataset_format: DatasetFormat, root: Path
) -> list[Sample]:
    """Its truth covers both cameras and both directions, so the format says which is meant."""
    found = {name: _left_views(folder) for name, folder in (folders or {"flow": predicted}).items()}
    if not folders:
        found = {_output_in(next(iter(found["flow"].values()))): found["flow"]}
    listed = dataset_format.samples(root, Context(DataParams(), root, labels="flow" in found))
    rows = {tuple(row["id"].split("/")[1 if "pass" in row else 0 :]): row for row in listed}
    if not rows:
        raise VectionError(f"{root} has no samples. It needs {dataset_format.expects}.")
    parts = {part for keys in found.values() for key in keys for part in key}
    rows = {key: row for key, row in rows.items() if key[0] in parts} or rows  # TEST may be scored alone.
    names = {key: "/".join(key) for key in rows}
    matches = [_match(found[name], names, folders.get(name, predicted), root) for name in found]
    _check_same_samples(matches)
    columns = [column for name in found for column in things.COLUMNS[name]]
    return [
        Sample({n: found[n][key] for n in found}, {c: rows[match][c] for c in columns}, _pass_in(key[:-1]))
        for key, match in matches[0].items()
    ]


def _left_views(root: Path) -> dict[Key, Path]:
    """Indexed as a sample's id is, without the folders that mirror the dataset's own."""
    mirrored = ("image_clean", "left", "into_future")
    return {
        tuple(part.removesuffix("_l") for part in key if part not in mirrored): path
        for key, path in _indexed(root).items()
    }


def _check_same_samples(outputs: Iterable[Iterable[Key]]) -> None:
    if len(set(map(frozenset, outputs))) > 1:
        raise VectionError("the folders of disparity and of flow do not hold the same samples")


def _pass_in(folders: Iterable[str]) -> str | None:
    return next((match[1].lower() for match in map(_PASS.fullmatch, folders) if match), None)


def _indexed(root: Path) -> dict[Key, Path]:
    """Files by their place and name, without the words by which datasets tell frames from truth.

    Of two with one name, the exact format wins: a PNG beside it is most likely its picture.
    """
    found: dict[Key, Path] = {}
    for folder in walk(root):
        for path in sorted(files(folder, SUFFIXES), key=lambda p: p.suffix.lower() == ".png"):
            if not path.name.endswith(EXTRAS):
                name = _DECORATION.sub("", path.stem.lower())
                found.setdefault((*folder.relative_to(root).parts, name), path)
    if not found:
        raise VectionError(f"{root} has no file that ends in {', '.join(SUFFIXES)}")
    return found


def pair_files(predicted: Path, truth: Path) -> dict[Key, tuple[Path, Path]]:
    """Each prediction and its truth, by the prediction's place and name."""
    ours, theirs = _indexed(predicted), _indexed(truth)
    names = {key: path.relative_to(truth) for key, path in theirs.items()}
    return {key: (ours[key], theirs[match]) for key, match in _match(ours, names, predicted, truth).items()}


def _match(
    ours: Mapping[Key, Path], theirs: Mapping[Key, object], predicted: Path, truth: Path
) -> dict[Key, Key]:
    """The truth's key for each prediction's. `theirs` gives each truth's name, for messages.

    Predictions may lie deeper than their truth, as those for Sintel's two passes do. Every truth must
    have a prediction, in each pass, or a score could be improved by leaving some out.
    """
    matches, spare = {}, []
    covered: dict[str | None, set[Key]] = {}
    for key, path in ours.items():
        if match := next((key[start:] for start in range(len(key)) if key[start:] in theirs), None):
            matches[key] = match
            covered.setdefault(_pass_in(key[: -len(match)]), set()).add(match)
        else:
            spare.append(path.name)
    for rendering, keys in (covered or {None: set()}).items():
        if missing := [name for key, name in theirs.items() if key not in keys]:
            where = f"the {rendering} pass in {predicted}" if rendering else predicted
            raise VectionError(
                f"{where} has no prediction for {some(missing)} in {truth}. Files are paired by name."
            )
    if spare:
        warn(f"not scored, for want of truth: {some(spare)}")
    return matches
