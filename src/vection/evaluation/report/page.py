"""The evaluate stage's report: one HTML page with the figures, the curves and the samples."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from vection.checkpoints.archive import History
from vection.core.tasks import Figures
from vection.evaluation.report.gallery import Gallery, encode
from vection.evaluation.report.rendering import chart, render
from vection.metrics.flow.colour import legend
from vection.metrics.scoring import scalars
from vection.metrics.tasks import headline
from vection.params.flat import flatten
from vection.params.schema import Params

_MEANINGS = {
    "model": "The trained model",
    "initial": "The model that training started from",
    "paper": "The paper's figures, which were not measured here",
}
_MAIN_SETTINGS = (
    *("baseLR", "batchSize", "iterations", "seed", "initFrom", "resumeFrom"),
    *("loss.name", "optimizer.name", "schedule.name"),
)
"""The params that stand under the title. All others are at the end of the page."""


@dataclass(frozen=True)
class Findings:
    """The results of a task's extra checks, which the evaluation report shows beside the scores.

    Attributes:
        baselines: further figures for each baseline, by its name.
        verdicts: by name; each has a `word`, a `text`, and whether it is `alarming`.
        pictures: RGB, each after its caption.
        clips: MP4 files, each after its caption.
    """

    figures: Figures = field(default_factory=dict)
    baselines: dict[str, Figures] = field(default_factory=dict)
    verdicts: dict[str, Figures] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    pictures: list[tuple[str, np.ndarray]] = field(default_factory=list)
    clips: list[tuple[str, Path]] = field(default_factory=list)


def write_report(
    path: Path,
    params: Params,
    figures: Figures,
    findings: Findings,
    history: History,
    gallery: Gallery,
    meanings: Mapping[str, str],
) -> None:
    """Write the HTML evaluation report to `path`. `meanings` explains each metric and baseline."""
    methods = {"model": figures, **figures["baselines"]}
    groups = [
        name
        for name, value in figures.items()
        if isinstance(value, dict) and name not in ("baselines", "validation", "byColumn")
    ]
    error = headline(params.task, history.validation[-1]) if history.validation else None
    settings = params.model_dump(mode="json")
    flat = flatten(settings)
    charts = (
        chart("Training loss", {"loss": history.curves}, "loss"),
        chart(f"Validation {error}", {str(error): history.validation}, "error"),
    )
    render(
        "report.html",
        path,
        params=params,
        provenance=history.provenance,
        main_settings={key: flat[key] for key in _MAIN_SETTINGS if flat[key] is not None},
        settings=yaml.safe_dump(settings, sort_keys=False, default_flow_style=None),
        figures=figures,
        figure=headline(params.task, figures),
        meanings=_MEANINGS | dict(meanings),
        summary=_table({name: scalars(method) for name, method in methods.items()}),
        validation=scalars(figures.get("validation", {})),
        groups={
            group: _table({name: scalars(method.get(group, {})) for name, method in methods.items()})
            for group in groups
        },
        by_column={
            column: _table({f"{value} ({row['samples']:,})": scalars(row) for value, row in rows.items()})
            for column, rows in figures.get("byColumn", {}).items()
        },
        charts=[each for each in charts if each],
        findings=findings,
        pictures=[(caption, encode(picture)) for caption, picture in findings.pictures],
        clips=[(caption, clip.read_bytes()) for caption, clip in findings.clips],
        wheel=None if params.task == "driving" else encode(legend()),
        entries=gallery.entries(),
        total=gallery.total,
    )


def _table(rows: Mapping[str, Mapping[str, float]]) -> dict[str, Any]:
    """Prepare a table of metrics for the HTML report: its non-empty rows, and each column's maximum.

    The report draws each value as a bar, whose length is relative to that maximum.
    """
    columns = dict.fromkeys(name for row in rows.values() for name in row)
    largest = {name: max(row.get(name, 0) for row in rows.values()) or 1 for name in columns}
    return {"rows": {name: row for name, row in rows.items() if row}, "columns": largest}
