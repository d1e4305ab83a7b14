"""A comparison of training runs as an HTML page: scores, learning curves and most changed samples."""

from pathlib import Path
from typing import Any

import numpy as np

from vection.core import paths
from vection.core.console import VectionError, track, warn
from vection.core.tasks import TASKS
from vection.evaluation.report.gallery import encode
from vection.evaluation.report.rendering import chart, render
from vection.experiments import table
from vection.experiments.comparing import Comparison, Row
from vection.experiments.runs import PipelineRun, Run, read_samples
from vection.formats.files import atomically
from vection.formats.images import shrink
from vection.metrics.error_maps import error_maps
from vection.metrics.tasks import PICTURES

SAMPLES_EACH_WAY = 3
"""How many of a row's most improved samples are shown, and how many of its most worsened."""
MAX_PICTURED_ROWS = 6
"""The most rows whose samples are drawn, since each needs its model to be loaded."""
MAX_SIDE = 640
"""Pictures are shrunk to this longest side, in pixels."""


def write_page(comparison: Comparison, path: Path) -> None:
    """Write a comparison of training runs to `path` as an HTML page.

    If the test samples or a model are missing, a note replaces the pictures.
    """
    base, *others = comparison.rows
    notes = table.notes(comparison)
    if len(others) > MAX_PICTURED_ROWS:
        notes.append(f"Samples are shown for the first {MAX_PICTURED_ROWS} runs only.")
    sections = []
    try:
        for row in track(others[:MAX_PICTURED_ROWS], "Drawing", len(others[:MAX_PICTURED_ROWS])):
            sections += _most_changed(comparison, base, row)
    except VectionError as error:
        warn(f"{path} lacks pictures: {error}")
        notes.append(f"Pictures are missing: {error}")
    curves = {row.name: _curves(row.runs[0]) for row in comparison.rows}
    charts = (
        chart("Training loss", {name: loss for name, (loss, _) in curves.items()}, "loss"),
        chart("Validation error", {name: error for name, (_, error) in curves.items()}, "error"),
    )
    with atomically(path) as draft:
        render(
            "comparison.html",
            draft,
            title=table.title(comparison),
            header=table.header(comparison),
            rows=[table.cells(row) for row in comparison.rows],
            notes=notes,
            charts=[each for each in charts if each],
            sections=sections,
            figure=comparison.errors.figure,
        )


def _curves(run: Run) -> tuple[list[Any], list[Any]]:
    """Read the points of a run's training loss, and of its validation error."""
    if isinstance(run, PipelineRun):
        files = (run.fetch(paths.METRICS / f"{name}.csv") for name in ("curves", "validation"))
        loss, error = (read_samples(file).to_dict("records") if file else [] for file in files)
        return loss, error
    return (run.checkpoint.history.curves, run.checkpoint.history.validation) if run.checkpoint else ([], [])


def _most_changed(comparison: Comparison, base: Row, row: Row) -> list[dict[str, Any]]:
    """Build two HTML page sections: the samples on which `row` gains most over `base`, and loses most."""
    errors = comparison.errors
    before = base.errors[0] / errors.weights
    after = row.errors[0] / errors.weights
    order = np.argsort(after - before)
    directions = {
        "better": [index for index in order[:SAMPLES_EACH_WAY] if after[index] < before[index]],
        "worse": [index for index in order[::-1][:SAMPLES_EACH_WAY] if after[index] > before[index]],
    }
    return [
        {
            "title": f"Where {row.name} is most {'improved' if word == 'better' else 'worsened'}",
            "empty": f"It is {word} than {base.name} on no sample.",
            "samples": [
                {
                    "name": errors.ids[index],
                    "errors": [(base.name, before[index]), (row.name, after[index])],
                    "pictures": _side_by_side(comparison, errors.rows[index], base.runs[0], row.runs[0]),
                }
                for index in chosen
            ],
        }
        for word, chosen in directions.items()
    ]


def _side_by_side(comparison: Comparison, index: int, *runs: Run) -> list[tuple[str, bytes, str | None]]:
    """Draw a sample's frame, and beside it each run's error map on one scale.

    Returns:
        For each picture: its caption, its JPEG file, and what an error map's brightest colour stands for.
    """
    task = comparison.scorer.task
    sample = comparison.scorer.samples.load(index)
    predictions = [comparison.scorer.predictor(run)(sample) for run in runs]
    maps = [error_maps(task, sample, prediction) for prediction in predictions]
    frame = ("frame", sample[TASKS[task].frames[0]], None)
    pictures: list[tuple[str, np.ndarray, str | None]] = []
    for caption in maps[0]:
        limit = max(each[caption].limit for each in maps)
        pictures.append(frame)
        for run, each in zip(runs, maps, strict=True):
            pictures.append(
                (f"{run.name}: {caption}", each[caption].picture(limit), each[caption].scale(limit))
            )
    # Driving controls and unlabelled stereo have no error map, so the predictions are shown instead.
    if not pictures:
        pictures.append(frame)
        for run, prediction in zip(runs, predictions, strict=True):
            caption, picture = PICTURES[task].draw(sample, prediction).popitem()
            pictures.append((f"{run.name}: {caption}", picture, None))
    return [(caption, encode(shrink(picture, MAX_SIDE)), scale) for caption, picture, scale in pictures]
