"""Which samples the teacher labels. It is slow, and neighbouring frames teach much the same."""

from dataclasses import replace

import numpy as np
import pandas as pd

from vection.core.tasks import TASKS
from vection.data.manifest import SPLITS, Manifest
from vection.params.data import DataParams


def choose_lessons(samples: Manifest, data: DataParams) -> Manifest:
    """`samples`, without the unlabelled ones that exceed `data.labelling.pairs`, and with its leaps."""
    table, options = samples.table.copy(), data.labelling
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
    """The middle row of each of `count` equal stretches."""
    count = min(count, len(table))
    return table.iloc[(2 * np.arange(count) + 1) * len(table) // max(1, 2 * count)]


def _leaps(task: str, starts: pd.DataFrame, group: pd.DataFrame) -> pd.DataFrame:
    """The changed cells of those `starts` that a row of `group` carries on from, joined to that row."""
    earlier, later = ([name for name in TASKS[task].frames if name.endswith(moment)] for moment in "12")
    following = {tuple(row[earlier]): row for _, row in group.iterrows()}
    joined = {
        index: {
            **after[later],
            "id": f"{row['id']} (leap)",
            "keys": " ".join(dict.fromkeys(f"{row['keys']} {after['keys']}".split())),
            "digest": row["digest"] + after["digest"],
        }
        for index, row in starts.iterrows()
        if (after := following.get(tuple(row[later]))) is not None and after.name != index
    }
    return pd.DataFrame.from_dict(joined, "index")
