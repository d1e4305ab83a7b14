"""Printing a benchmark's figures as the tables of docs/benchmarks.md."""

import numpy as np
import pandas as pd


def _cell(value: float) -> str:
    """Format a figure with three significant digits, or in full from 1,000 on. NaN is left blank."""
    if np.isnan(value):
        return ""
    return f"{value:,.0f}" if value >= 1000 else f"{value:.3g}"


def as_markdown(table: pd.DataFrame) -> str:
    """Lay out a table of figures as Markdown."""
    cells = table.map(_cell)
    lines = [["", *cells.columns], ["---"] * (len(cells.columns) + 1), *cells.reset_index().to_numpy()]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
