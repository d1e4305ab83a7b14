"""`samples.csv`: each scored sample's figures, and what `vection compare` needs to pair them between runs."""

import hashlib
from collections.abc import Collection, Mapping
from numbers import Real

import pandas as pd

from vection.data.listings import USER_PREFIX
from vection.data.manifest import Manifest
from vection.metrics.tasks import headline
from vection.metrics.verdict import Lines, sample_weight

_CONTENT = ("digest", "index", "seed", "height", "width", "speed", "disparity", "style", "steer", "command")
"""The cells of a manifest's row that decide a sample's content, whether it is read or generated."""


def sample_table(samples: Manifest, lines: Mapping[str, Lines], shown: Collection[str]) -> pd.DataFrame:
    """Tabulate the scores, with a row for each sample.

    Args:
        lines: each method's figures for each sample. The `model` gets a column for each figure in `shown`,
            and a baseline gets one for the headline figure only, such as `dis.epe`.

    Returns:
        The `id`, the figures, the user's own columns, and then the `scene`, the sample's `weight` in the
        headline figure, and a digest of its `content`.
    """
    rows = []
    weights = []
    for index, line in enumerate(lines["model"]):
        figure = headline(samples.task, line) or ""
        row = {name: value for name, value in line.items() if name in shown}
        row |= {f"{method}.{figure}": lines[method][index][figure] for method in lines if method != "model"}
        rows.append(row)
        weights.append(sample_weight(figure, line))
    own_columns = [name for name in samples.table if str(name).startswith(USER_PREFIX)]
    table = pd.concat([samples.table[["id"]], pd.DataFrame(rows), samples.table[own_columns]], axis=1)
    return table.assign(scene=samples.scenes(), weight=weights, content=content_digests(samples))


def content_digests(samples: Manifest) -> list[str]:
    """Hash each sample's content. Equal hashes mean equal frames and truth, wherever the files are."""

    def digest(index: int) -> str:
        row = samples.row(index)
        cells = [_canonical(row.get(name)) for name in _CONTENT]
        return hashlib.sha256(repr(cells).encode()).hexdigest()[:12]

    return [digest(index) for index in range(len(samples))]


def _canonical(cell: object) -> str:
    """Convert a value of a dataset's table to text that stays the same after saving and reloading."""
    return f"{cell:.10g}" if isinstance(cell, Real) else str(cell)
