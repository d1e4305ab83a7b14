"""Choosing which samples a teacher model labels, since labelling is slow and nearby frames are alike."""

from dataclasses import replace

import numpy as np
import pandas as pd

from vection.core.tasks import TASKS
from vection.data.manifest import SPLITS, Manifest
from vection.params.data import DataParams


def choose_samples_to_label(samples: Manifest, data: DataParams) -> Manifest:
    """Thin out the unlabelled samples to those that the teacher will label, and keep all labelled ones.

    Each source keeps at most `data.labelling.pairs` unlabelled training samples, evenly spread, and
    validation samples in proportion. The fraction `data.labelling.leaps` of the former then skips a frame.
    """
    table = samples.table.copy()
    options = data.labelling
    limits = {"train": options.pairs, "validation": max(1, round(options.pairs * data.validation_share))}
    unlabelled = samples.table[~table["labelled"] & table["split"].isin(SPLITS)]
    kept = ~table.index.isin(unlabelled.index)
    for (_, split), group in unlabelled.groupby(["source", "split"]):
        chosen = _spread(group, limits[str(split)])
        kept[chosen.index] = True
        if split == "train":
            leaps = _leaps(samples.task, _spread(chosen, round(options.leaps * len(chosen))), group)
            table.loc[leaps.index, leaps.columns] = leaps
    return replace(samples, table=table).select(kept & table["split"].isin(SPLITS).to_numpy())


def _spread(table: pd.DataFrame, count: int) -> pd.DataFrame:
    """Select up to `count` evenly spaced rows of a table: the middle row of each equal stretch."""
    count = min(count, len(table))
    return table.iloc[(2 * np.arange(count) + 1) * len(table) // max(1, 2 * count)]


def _leaps(task: str, starts: pd.DataFrame, group: pd.DataFrame) -> pd.DataFrame:
    """Join pairs with the pairs that follow them, so that frames (a, b) and (b, c) become (a, c).

    Args:
        task: says which columns hold the frames.
        starts: the rows to extend. One that no other row follows is skipped.
        group: the rows among which to look for those that follow.

    Returns:
        The cells that change, with the index of the rows in `starts`.
    """
    earlier = [name for name in TASKS[task].frames if name.endswith("1")]
    later = [name for name in TASKS[task].frames if name.endswith("2")]
    by_first_frames = {tuple(row[earlier]): row for _, row in group.iterrows()}
    joined = {}
    for index, row in starts.iterrows():
        following = by_first_frames.get(tuple(row[later]))
        if following is not None and following.name != index:
            joined[index] = {
                **following[later],
                "id": f"{row['id']} (leap)",
                "keys": " ".join(dict.fromkeys(f"{row['keys']} {following['keys']}".split())),
                "digest": row["digest"] + following["digest"],
            }
    return pd.DataFrame.from_dict(joined, "index")
