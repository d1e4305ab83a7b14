"""Matching prediction files with the truth that a user's table lists."""

from pathlib import Path

from vection.core.console import VectionError, some, warn
from vection.core.tasks import Row
from vection.data.dataset_format import Context
from vection.data.flow.datasets.pair_table import find_pair_table, prediction_names, read_pair_table
from vection.data.listings import has_column, tables, the_only_table
from vection.data.sceneflow.datasets import rig
from vection.data.sceneflow.datasets.kitti import LABELS
from vection.formats.files import require
from vection.formats.flow import SUFFIXES
from vection.params.data import DataParams
from vection.runtime.scoring.truth_files import Sample, output_folders, scored_outputs

Expected = list[tuple[dict[str, Path], Row]]
"""For each row of a table: where each output's prediction should be, without its extension; and the row."""


def find_listed_samples(predicted: Path, truth: Path) -> list[Sample] | None:
    """Match a table's truth with the files that `vection predict` writes for that table.

    Args:
        predicted: the folder of predictions. For a table of one pair, it may be a file.
        truth: a table of flow pairs or of stereo views, or the folder that holds one.

    Returns:
        A sample for each row that has truth. None if there is no table, or if `truth` is a folder and no
        prediction is named after its table: such files may still be named after the truth files.
    """
    require(predicted)
    stereo_tables = [table for table in tables(require(truth)) if _lists_stereo_views(table)]
    table = the_only_table(truth, stereo_tables) if stereo_tables else find_pair_table(truth)
    if table is None:
        return None
    expected = _stereo_predictions(predicted, table) if stereo_tables else _flow_predictions(predicted, table)

    if predicted.is_file():
        if len(expected) > 1:
            raise VectionError(f"{table} lists {len(expected):,} samples. Name a folder of predictions.")
        [(stems, row)] = expected
        found = [Sample({next(iter(stems)): predicted}, row)]
    else:
        found = [Sample(_existing_files(stems), row) for stems, row in expected]
    if truth.is_dir() and not any(sample.predicted for sample in found):
        return None

    samples = []
    missing = []
    for (stems, row), sample in zip(expected, found, strict=True):
        labelled = [output for output in stems if output in row]
        missing += [stems[output] for output in labelled if output not in sample.predicted]
        if labelled:
            samples.append(sample)
    if missing:
        raise VectionError(
            f"there is no prediction named {some(missing)}, with any of the endings {', '.join(SUFFIXES)}. "
            f"`vection predict {table}` writes one for each row."
        )
    if not samples:
        raise VectionError(f"{table} names no truth for these predictions. Add a column of truth files.")
    if len(samples) < len(expected):
        warn(f"{table}: rows without truth are not scored ({len(expected) - len(samples):,} of them)")
    return samples


def _lists_stereo_views(table: Path) -> bool:
    """Tell whether a table has the columns of scene flow, or those of stereo with disparity."""
    return has_column(table, "left1") or all(has_column(table, name) for name in ("left", "disparity"))


def _flow_predictions(predicted: Path, table: Path) -> Expected:
    """Return each row of a table of frame pairs, with the path at which its predicted flow should be."""
    rows = read_pair_table(table)
    names = prediction_names(table, rows)
    return [({"flow": predicted / name}, row) for name, row in zip(names, rows, strict=True)]


def _stereo_predictions(predicted: Path, table: Path) -> Expected:
    """Return the expected paths of the predictions for each row of a stereo table, with the row's truth.

    The predictions are in KITTI's folders, and are named by the row's number.
    """
    rows = list(rig.CSV.samples(table, Context(DataParams(), table.parent, labels=False)))
    listed = [output for output in LABELS if any(output in row for row in rows)]
    scored = scored_outputs(output_folders(predicted, listed)) or {"disparity1": predicted}
    expected = []
    for index, row in enumerate(rows):
        # All samples of a score must have the same outputs, so a partly labelled row is left out.
        truth = {output: row[output] for output in scored} if scored.keys() <= row.keys() else {}
        expected.append(({output: folder / f"{index:06}_10" for output, folder in scored.items()}, truth))
    return expected


def _existing_files(stems: dict[str, Path]) -> dict[str, Path]:
    """Find the prediction file at each path without an extension. PNG comes last, as it may be a picture."""
    found: dict[str, Path] = {}
    for output, stem in stems.items():
        for suffix in SUFFIXES:
            path = stem.with_name(stem.name + suffix)
            if path.is_file():
                found.setdefault(output, path)
    return found
