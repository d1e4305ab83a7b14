"""Matching prediction files with their truth files, by their names and the dataset's layout."""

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
"""What a file is matched by: its folders below the top one, and then its name without `_DECORATION`."""

_FLOW_FOLDERS = (*LABELS["flow"], "other-gt-flow")
_DECORATION = re.compile(r"^(frame|flow|rgb|opticalflowintofuture)_?(?=\d)|_(flow|img1)$")
"""The parts of a name by which datasets tell a frame from its truth, as in `frame10` and `flow10`."""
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
    """Match predictions with their truth. The two paths are two files, or two folders.

    Scene flow is scored if both sides have all three of its outputs. Otherwise it is flow, or a disparity.
    """
    if require(predicted).is_dir() != require(truth).is_dir():
        raise VectionError(f"{predicted} and {truth} must be two files or two folders")
    if not truth.is_dir():
        return _one_output({(): (predicted, truth)})

    predicted_folders = output_folders(predicted, LABELS)
    for dataset_format in (things.FULL, things.SUBSET):
        if dataset_format.matches(truth):
            return _flying_things(scored_outputs(predicted_folders), predicted, dataset_format, truth)
    if MIDDLEBURY.matches(truth):
        return _middlebury(predicted_folders.get("disparity1", predicted), truth)
    if (
        not predicted_folders
        and within(truth, LABELS["disparity1"])
        and _output_below(predicted) == "disparity1"
    ):
        # These are loose files of disparity, to be scored against a dataset's top folder.
        predicted_folders = {"disparity1": predicted}

    truth_folders = scored_outputs(output_folders(truth, predicted_folders))
    for folder in truth_folders.values():
        note_if_unoccluded(folder)
    if truth_folders.keys() - {"flow"}:
        pairs = {name: pair_files(predicted_folders[name], folder) for name, folder in truth_folders.items()}
        return _kitti(pairs, within(truth, ["obj_map"]))
    if "flow" not in predicted_folders and "disparity1" in predicted_folders:
        return _one_output(pair_files(predicted_folders["disparity1"], truth))
    predicted_flow = within(predicted, _FLOW_FOLDERS) or predicted
    true_flow = within(truth, _FLOW_FOLDERS) or truth
    return _one_output(pair_files(predicted_flow, true_flow))


def output_folders(root: Path, outputs: Iterable[str]) -> dict[str, Path]:
    """Find the folder of each of these outputs that `root` has, by KITTI's names such as `disp_0`."""
    found = {output: within(root, LABELS[output]) for output in outputs}
    return {output: folder for output, folder in found.items() if folder}


def within(root: Path, names: Sequence[str]) -> Path | None:
    """Return the first folder with one of these `names` in `root` or `root/training`, or None."""
    places = (top / name for name in names for top in (root / "training", root))
    return next((place for place in places if place.is_dir()), None)


def scored_outputs(folders: dict[str, Path]) -> dict[str, Path]:
    """Choose which outputs' folders to score: all three of scene flow, or else one, preferably flow."""
    if len(folders) == len(LABELS) or not folders:
        return folders
    name = "flow" if "flow" in folders else next(iter(folders))
    return {name: folders[name]}


def _output_in(path: Path) -> str:
    """Tell from a file's content which output it holds: `disparity1` or `flow`."""
    return "disparity1" if holds_disparity(path) else "flow"


def _output_below(folder: Path) -> str:
    """Tell whether a folder holds disparity or flow, by its first file."""
    return _output_in(next(iter(_indexed(folder).values())))


def _one_output(pairs: Mapping[Key, tuple[Path, Path]]) -> list[Sample]:
    """Make samples from (prediction, truth) pairs of files that all hold flow, or all disparity."""
    _, first_truth = next(iter(pairs.values()))
    name = _output_in(first_truth)
    return [
        Sample({name: predicted}, {name: truth} | sintel_invalid(truth), _pass_in(key[:-1]))
        for key, (predicted, truth) in pairs.items()
    ]


def _kitti(pairs: dict[str, dict[Key, tuple[Path, Path]]], objects: Path | None) -> list[Sample]:
    """Join the matched files of each output into samples, as KITTI's scene flow is scored.

    Args:
        pairs: for each output, its (prediction, truth) files by key.
        objects: the folder of KITTI's masks of foreground objects, if there is one.
    """
    _check_same_samples(pairs.values())
    samples = []
    for key, (_, first_truth) in next(iter(pairs.values())).items():
        predicted = {output: files_by_key[key][0] for output, files_by_key in pairs.items()}
        truth = {output: files_by_key[key][1] for output, files_by_key in pairs.items()}
        if objects:
            truth["objects"] = objects / f"{first_truth.stem}.png"
        samples.append(Sample(predicted, truth, _pass_in(key[:-1])))
    return samples


def _middlebury(predicted: Path, root: Path) -> list[Sample]:
    """Match disparities with Middlebury's stereo scenes, each named as `SCENE.pfm` or `SCENE/disp0.pfm`."""
    listed = MIDDLEBURY.samples(root, Context(DataParams(), root))
    rows: dict[Key, Row] = {(row["id"].lower(),): row for row in listed if "disparity1" in row}
    if not rows:
        raise VectionError(f"{root} has no truth. It needs {MIDDLEBURY.expects}.")
    predictions = {}
    for key, path in _indexed(predicted).items():
        scene = key[:-1] if key[-1].startswith("disp0") else key
        predictions[tuple(map(str.lower, scene))] = path
    matches = _match(predictions, {key: row["id"] for key, row in rows.items()}, predicted, root)
    return [Sample({"disparity1": predictions[key]}, rows[match]) for key, match in matches.items()]


def _flying_things(
    folders: dict[str, Path], predicted: Path, dataset_format: DatasetFormat, root: Path
) -> list[Sample]:
    """Match predictions with FlyingThings3D's samples.

    Its truth covers both cameras and both directions, so its reader, and not a file's name, says which
    truth is meant.

    Args:
        folders: the folder of each predicted output. If there is none, `predicted` itself holds one output.
    """
    if folders:
        predictions = {output: _left_views(folder) for output, folder in folders.items()}
    else:
        loose = _left_views(predicted)
        predictions = {_output_in(next(iter(loose.values()))): loose}

    rows = {}
    for row in dataset_format.samples(root, Context(DataParams(), root, labels="flow" in predictions)):
        id_parts = tuple(row["id"].split("/"))
        rows[id_parts[1:] if "pass" in row else id_parts] = row  # Both passes have the same truth.
    if not rows:
        raise VectionError(f"{root} has no samples. It needs {dataset_format.expects}.")
    # One part of the dataset, such as TEST, may be scored alone.
    predicted_parts = {part for keys in predictions.values() for key in keys for part in key}
    rows = {key: row for key, row in rows.items() if key[0] in predicted_parts} or rows

    names = {key: "/".join(key) for key in rows}
    matches = [
        _match(found, names, folders.get(output, predicted), root) for output, found in predictions.items()
    ]
    _check_same_samples(matches)
    columns = [column for output in predictions for column in things.COLUMNS[output]]
    return [
        Sample(
            {output: found[key] for output, found in predictions.items()},
            {column: rows[match][column] for column in columns},
            _pass_in(key[:-1]),
        )
        for key, match in matches[0].items()
    ]


def _left_views(root: Path) -> dict[Key, Path]:
    """Index FlyingThings3D predictions by their samples' ids, ignoring folders such as `left`."""
    mirrored = ("image_clean", "left", "into_future")
    return {
        tuple(part.removesuffix("_l") for part in key if part not in mirrored): path
        for key, path in _indexed(root).items()
    }


def _check_same_samples(outputs: Iterable[Iterable[Key]]) -> None:
    """Raise an error unless the folders of predicted disparity and flow hold the same samples."""
    if len(set(map(frozenset, outputs))) > 1:
        raise VectionError("the folders of disparity and of flow do not hold the same samples")


def _pass_in(folders: Iterable[str]) -> str | None:
    """Return `clean` or `final` if one of these folder names is a rendering pass, and otherwise None."""
    return next((match[1].lower() for match in map(_PASS.fullmatch, folders) if match), None)


def _indexed(root: Path) -> dict[Key, Path]:
    """Index all flow and disparity files below a folder by their keys.

    If two have the same key, a PNG file loses, since it is most likely the other one's picture.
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
    """Match the files in a folder of predictions with those in a folder of truth, by name.

    Returns:
        Each (prediction, truth), by the prediction's key.
    """
    predictions = _indexed(predicted)
    truths = _indexed(truth)
    names = {key: path.relative_to(truth) for key, path in truths.items()}
    matches = _match(predictions, names, predicted, truth)
    return {key: (predictions[key], truths[match]) for key, match in matches.items()}


def _match(
    predictions: Mapping[Key, Path], truth_names: Mapping[Key, object], predicted: Path, truth: Path
) -> dict[Key, Key]:
    """Find the key of the truth for each prediction's key.

    Predictions may lie deeper than their truth, as those for Sintel's two passes do. Every truth must
    have a prediction in each pass, or a score could be improved by leaving some out.

    Args:
        truth_names: what to call each truth in a message, by its key.
        predicted: the folder of predictions, for messages.
        truth: the folder of truth, for messages.
    """
    matches = {}
    unmatched = []
    covered_in_pass: dict[str | None, set[Key]] = {}
    for key, path in predictions.items():
        endings = (key[start:] for start in range(len(key)))
        match = next((ending for ending in endings if ending in truth_names), None)
        if match:
            matches[key] = match
            covered_in_pass.setdefault(_pass_in(key[: -len(match)]), set()).add(match)
        else:
            unmatched.append(path.name)
    for rendering, covered in (covered_in_pass or {None: set()}).items():
        missing = [name for key, name in truth_names.items() if key not in covered]
        if missing:
            where = f"the {rendering} pass in {predicted}" if rendering else predicted
            raise VectionError(
                f"{where} has no prediction for {some(missing)} in {truth}. Files are paired by name."
            )
    if unmatched:
        warn(f"not scored, for want of truth: {some(unmatched)}")
    return matches
