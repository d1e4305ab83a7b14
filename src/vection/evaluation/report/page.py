"""Filling the report's template."""

import base64
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import yaml

from vection.checkpoints.archive import History
from vection.core.tasks import Figures
from vection.evaluation.report.gallery import Gallery, encode
from vection.metrics.scoring import scalars
from vection.metrics.tasks import headline
from vection.params.schema import Params

MAX_POINTS = 500
_MEANINGS = {
    "model": "The trained model",
    "initial": "The model that training started from",
    "paper": "The paper's figures, which were not measured here",
}


@dataclass(frozen=True)
class Findings:
    """What a task adds to an evaluation, beyond the figures on the samples."""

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
    """`meanings` says what each figure and baseline is."""
    methods = {"model": figures, **figures["baselines"]}
    groups = [
        name
        for name, value in figures.items()
        if isinstance(value, dict) and name not in ("baselines", "validation")
    ]
    error = headline(params.task, history.validation[-1]) if history.validation else None
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("vection.evaluation.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"figure": _figure, "embedded": _embedded}
    page = environment.get_template("report.html").stream(
        params=params,
        settings=yaml.safe_dump(params.model_dump(mode="json"), sort_keys=False, default_flow_style=None),
        figures=figures,
        meanings=_MEANINGS | dict(meanings),
        summary=_table({name: scalars(method) for name, method in methods.items()}),
        validation=scalars(figures.get("validation", {})),
        groups={
            group: _table({name: scalars(method.get(group, {})) for name, method in methods.items()})
            for group in groups
        },
        charts=[
            *_chart("Training loss", history.curves, "loss"),
            *_chart(f"Validation {error}", history.validation, "error"),
        ],
        findings=findings,
        pictures=[(caption, encode(picture)) for caption, picture in findings.pictures],
        clips=[(caption, clip.read_bytes()) for caption, clip in findings.clips],
        entries=gallery.entries(),
        total=gallery.total,
    )
    page.dump(str(path), "utf-8", "backslashreplace")  # A file name need not be UTF-8.


def _figure(value: float | None) -> str:
    if value is None or math.isnan(value):
        return "–"
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3f}"


def _embedded(data: bytes, kind: str = "image/jpeg") -> str:
    return f"data:{kind};base64,{base64.b64encode(data).decode()}"


def _table(rows: Mapping[str, Mapping[str, float]]) -> dict[str, Any]:
    """Rows that have figures, and each column's largest value, which scales its bars."""
    columns = dict.fromkeys(name for row in rows.values() for name in row)
    largest = {name: max(row.get(name, 0) for row in rows.values()) or 1 for name in columns}
    return {"rows": {name: row for name, row in rows.items() if row}, "columns": largest}


def _chart(title: str, points: list[dict[str, float]], name: str) -> list[dict[str, Any]]:
    """A curve scaled to the unit square, or nothing if it has no points."""
    if not points:
        return []
    stride = math.ceil(len(points) / MAX_POINTS)
    steps, values = np.array([(point["step"], point[name]) for point in points[::-stride][::-1]]).T
    top = values.max() or 1
    scaled = list(zip(steps / steps[-1], values / top, strict=True))
    return [{"title": title, "points": scaled, "top": top, "last": values[-1], "steps": int(steps[-1])}]
