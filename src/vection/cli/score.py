"""`vection score`: printing the figures of any tool's predictions against the truth."""

import json

from vection.core.tasks import Figures
from vection.metrics.scoring import scalars
from vection.runtime.scoring.scores import UNITS


def print_figures(figures: Figures, as_json: bool) -> None:
    """Print the figures to standard output: one on each line with its unit, or all as JSON."""
    if as_json:
        print(json.dumps(figures, indent=2))
        return
    for name, value in figures.items():
        if isinstance(value, dict):
            text = "  ".join(f"{key} {part:.4f}" for key, part in scalars(value).items())
        elif name == "holes":
            text = f"{value:,} pixels without a prediction, counted as outliers"
        else:
            number = f"{value:,}" if isinstance(value, int) else f"{value:.4f}"
            text = f"{number} {UNITS.get(name, '')}".rstrip()
        print(f"{name:15}{text}")
