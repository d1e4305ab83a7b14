"""Choosing the samples that the evaluate stage scores."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from vection.core.console import VectionError
from vection.data.dataset_format import is_empty
from vection.data.downloads import holds
from vection.data.manifest import Manifest
from vection.data.preparing import SYNTHETIC, prepare
from vection.evaluation import real_pair
from vection.params.data import DataParams
from vection.params.schema import Evaluate, Params
from vection.params.section import TRAINING_ONLY


def select(
    params: Params, train: Manifest, validation: Manifest, seen: np.ndarray, scratch: Path
) -> tuple[Manifest, int]:
    """Choose the samples to score, and count those left out because the model was trained on them.

    Args:
        seen: keys of the images that the model, or one it started from, was trained on.
    """
    options = params.evaluate
    if options.format == "auto" and options.paper and holds(params.task, options.path, options.paper.format):
        options = options.model_copy(update={"format": options.paper.format})
    if is_empty(options.path) and options.format == "auto":
        if params.task == "flow" and options.split != "validation" and not len(validation):
            return real_pair.as_test_set(scratch), 0
        samples = (
            _both_splits(train, validation)
            if options.split == "all" or not params.data.only_synthetic
            else validation
        )
    elif (
        not params.data.only_synthetic
        and options.path == params.data.path
        and options.format in ("auto", train.name)
    ):
        samples = _both_splits(train, validation)  # Already checked and decoded.
    else:
        samples = read_test_set(params.task, params.data, options, scratch)

    left_out = 0
    if options.split == "validation" and "split" in samples.table:
        samples = samples.select((samples.table["split"] == "validation").to_numpy())
    elif options.split == "auto":
        trained = trained_on(samples, seen)
        samples = samples.select(~trained)
        left_out = int(trained.sum())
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


def how_to_score_more(params: Params) -> str:
    """Return advice on how to evaluate on more samples: which setting to change or folder to fill."""
    path = params.evaluate.path
    if not is_empty(path) and (params.data.only_synthetic or path != params.data.path):
        return f"Add samples to {path}."
    if params.data.only_synthetic:
        return "Hold out more scenes, with data.synthetic.scenes, or put a test set at evaluate.path."
    return f"Add samples to {params.data.path}, or raise data.validationShare."


def trained_on(samples: Manifest, seen: np.ndarray) -> np.ndarray:
    """Tell for each sample whether any of its images is among those `seen`, which are a checkpoint's keys."""
    if "keys" not in samples.table:
        return np.zeros(len(samples), bool)
    known = set(seen.tolist())
    return np.array([not known.isdisjoint(keys) for keys in samples.frame_keys()], bool)


def _both_splits(train: Manifest, validation: Manifest) -> Manifest:
    """Join a run's training and validation samples into one dataset, leaving out generated ones."""
    real = train.table[train.table["generated"].isna()] if "generated" in train.table else train.table
    parts = [real.assign(split="train"), validation.table.assign(split="validation")]
    return replace(
        validation, table=pd.concat([part for part in parts if len(part)] or parts, ignore_index=True)
    )


def read_test_set(
    task: str, data: DataParams, options: Evaluate, scratch: Path, section: str | None = "evaluate"
) -> Manifest:
    """List and check the dataset at `options.path`, with the settings of `data` that apply to it."""
    data = data.without(TRAINING_ONLY)
    changes = {"format": options.format, "path": options.path, "mix": [], "synthetic_share": 0}
    samples = prepare(task, data.model_copy(update=changes), scratch, section)
    if options.format == SYNTHETIC:
        return samples.select((samples.table["split"] == "validation").to_numpy())
    return samples
