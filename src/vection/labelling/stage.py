"""The pipeline's prepare stage, which lists, splits and optionally pseudo-labels the samples."""

from dataclasses import replace

import pandas as pd

from vection.core import paths
from vection.core.console import say
from vection.data.manifest import SPLITS, Manifest, write_prepared
from vection.data.preparing import prepare
from vection.formats.files import fresh_folder, write_json
from vection.labelling.labelling import with_model_labels
from vection.params.schema import Params

MAX_HELD_OUT = 48
"""About this many validation samples are kept for scoring, even if the teacher labels fewer."""


def run(params: Params) -> None:
    """Run the prepare stage: list and split the samples, label them if there is a teacher, and save them."""
    with fresh_folder(paths.PREPARED) as folder:
        samples = prepare(params.task, params.data, folder)
        manifest = _with_held_out(with_model_labels(samples, params), samples)
        write_prepared(folder, manifest)
    counts = {split: int((manifest.table["split"] == split).sum()) for split in SPLITS}
    write_json(paths.METRICS / "prepare.json", counts)
    say(f"Prepared {manifest.describe()}, of which {counts['validation']:,} are held out")


def _with_held_out(taught: Manifest, samples: Manifest) -> Manifest:
    """Add back some validation samples that were not chosen for pseudo-labelling, in their original order.

    The figure `mismatch` needs no labels, so they can still be scored. `samples` is the manifest from before
    labelling.
    """
    if not taught.teacher:
        return taught
    held_out = samples.select((samples.table["split"] == "validation").to_numpy())
    others = held_out.spread(MAX_HELD_OUT).table
    table = pd.concat([taught.table, others[~others["id"].isin(taught.table["id"])]], ignore_index=True)
    place = {name: index for index, name in enumerate(held_out.table["id"])}
    in_order = table["id"].map(place).fillna(-1).argsort(kind="stable")
    return replace(taught, table=table).select(in_order.to_numpy())
