"""Rendering HTML templates and learning curves, for the evaluation report and `vection compare`."""

import base64
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from vection.evaluation.report.gallery import encode
from vection.metrics.flow.colour import heat

MAX_POINTS = 500
"""The most points that are drawn of one curve."""


def render(template: str, path: Path, **values: Any) -> None:
    """Render a report's HTML template, and write it to `path` as a self-contained page."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("vection.evaluation.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"figure": _figure, "embedded": _embedded}
    ramp = encode(heat(np.linspace(0, 1, 256)[None], 1))
    page = environment.get_template(template).stream(ramp=ramp, **values)
    page.dump(str(path), "utf-8", "backslashreplace")  # A file name need not be UTF-8.


def chart(title: str, curves: Mapping[str, list[dict[str, float]]], name: str) -> dict[str, Any] | None:
    """Scale learning curves into the unit square, for drawing as a chart; None if they have no points.

    Args:
        curves: by their label. Each point has a `step`, and a value under `name`.
    """
    thinned = {
        label: np.array([(p["step"], p[name]) for p in points[:: -math.ceil(len(points) / MAX_POINTS)][::-1]])
        for label, points in curves.items()
        if points
    }
    if not thinned:
        return None
    steps, top = (largest or 1 for largest in np.vstack(list(thinned.values())).max(0))
    lines = [
        {"label": label, "number": number, "points": points / (steps, top), "last": points[-1, 1]}
        for number, label in enumerate(curves)
        if (points := thinned.get(label)) is not None
    ]
    return {"title": title, "lines": lines, "top": top, "steps": int(steps)}


def _figure(value: float | None) -> str:
    """Format a figure for a table, with a dash for one that is missing."""
    if value is None or math.isnan(value):
        return "–"
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3f}"


def _embedded(data: bytes, kind: str = "image/jpeg") -> str:
    """Turn a file's bytes into a `data:` address."""
    return f"data:{kind};base64,{base64.b64encode(data).decode()}"
