"""Which samples `evaluate` scores."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from vection.core.console import VectionError
from vection.data.dataset_format import is_empty
from vection.data.downloads import holds
from vection.data.manifest import Manifest
from vection.data.preparing import SYNTHETIC, prepare
from vection.evaluation import flow
from vection.params.schema import Evaluate, Params
from vection.params.section import TRAINING_ONLY


def select(
    params: Params, train: Manifest, validation: Manifest, seen: np.ndarray, scratch: Path
) -> tuple[Manifest, int]:
    """The samples to score, and how many were left out because the model was trained on them.

    Args:
        seen: keys of the images that the model, or one it started from, was trained on.
    """
    options = params.evaluate
    if options.format == "auto" and options.paper and holds(params.task, options.path, options.paper.format):
        options = options.model_copy(update={"format": options.paper.format})
    if is_empty(options.path) and options.format == "auto":
        if params.task == "flow" and options.split != "validation" and not len(validation):
            return flow.builtin(scratch), 0
        samples = (
            _own(train, validation)
            if options.split == "all" or not params.data.only_synthetic
            else validation
        )
    elif (
        not params.data.only_synthetic
        and options.path == params.data.path
        and options.format in ("auto", train.name)
    ):
        samples = _own(train, validation)  # Already checked and decoded.
    else:
        samples = _other(params, options, scratch)

    left_out = 0
    if options.split == "validation" and "split" in samples.table:
        samples = samples.select((samples.table["split"] == "validation").to_numpy())
    elif options.split == "auto":
        trained = trained_on(samples, seen)
        samples, left_out = samples.select(~trained), int(trained.sum())
    if not len(samples):
        reason = (
            f"the model was trained on all {left_out:,} samples"
            if left_out
            else "there is no validation split"
        )
        raise VectionError(
            f"nothing to score in {samples.name}: {reason}. Set evaluate.path to other data, "
            "or evaluate.split to all to score training data knowingly."
        )
    return samples, left_out


def trained_on(samples: Manifest, seen: np.ndarray) -> np.ndarray:
    """For each sample, whether any of its images is among those `seen`."""
    known = set(seen.tolist())
    return np.array([not known.isdisjoint(keys) for keys in samples.frame_keys()], bool)


def _own(train: Manifest, validation: Manifest) -> Manifest:
    """The run's own dataset, without synthetic training samples."""
    real = train.table[train.table["generated"].isna()] if "generated" in train.table else train.table
    parts = [real.assign(split="train"), validation.table.assign(split="validation")]
    return replace(
        validation, table=pd.concat([part for part in parts if len(part)] or parts, ignore_index=True)
    )


def _other(params: Params, options: Evaluate, scratch: Path) -> Manifest:
    data = params.data.without(TRAINING_ONLY)
    changes = {"format": options.format, "path": options.path, "mix": [], "synthetic_share": 0}
    samples = prepare(params.task, data.model_copy(update=changes), scratch, "evaluate")
    if options.format == SYNTHETIC:
        return samples.select((samples.table["split"] == "validation").to_numpy())
    return samples
