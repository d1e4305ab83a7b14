"""Scoring the trained model and the baselines on the same samples."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import compress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from vection.checkpoints.archive import Checkpoint
from vection.core import paths
from vection.core.console import say, track
from vection.core.tasks import Figures, Predict, one_at_a_time
from vection.core.verdicts import repeat_verdicts
from vection.data.manifest import Manifest
from vection.evaluation.batching import in_batches, measure_in_batches
from vection.evaluation.paper import beside_paper
from vection.evaluation.report.gallery import Gallery
from vection.evaluation.report.page import write_report
from vection.evaluation.selection import select, trained_on
from vection.evaluation.tasks import EVALUATIONS
from vection.evaluation.verdicts import against_baselines, forgetting
from vection.formats.files import write_json, write_table
from vection.metrics.scoring import PASSES, checked, scalars, summarise_with_passes
from vection.metrics.tasks import PICTURES, SCORES, headline
from vection.params.schema import Params

CHECK_SAMPLES = 4
"""How many samples are left in `frames.npz`, for the export stage to check its files on."""


def evaluate(
    params: Params,
    train: Manifest,
    validation: Manifest,
    predictors: Mapping[str, Predict],
    last: Checkpoint,
    folder: Path,
) -> Figures:
    """Write the figures, per-sample table, pictures and report to `folder`, and return the figures.

    Args:
        predictors: of batches: the `model`, and the `initial` one if training started from other weights.
        last: the run's last checkpoint, for its curves and the images that it has seen.
    """
    task, predict_batch = params.task, checked(predictors["model"])
    train, validation = train.to_score(params.init_from), validation.to_score(params.init_from)
    baselines = EVALUATIONS[task].baselines(train)
    if "initial" in predictors:
        baselines["initial"] = one_at_a_time(task, predictors["initial"])

    with TemporaryDirectory() as scratch:
        samples, left_out = select(params, train, validation, last.seen, Path(scratch))
        if left_out:
            say(f"Left out {left_out:,} samples that the model was trained on")
        lines, gallery = _compare(samples, predict_batch, baselines, folder)
        _save_check_samples(samples.spread(CHECK_SAMPLES), folder / "frames.npz")

    others = {method: _summarise(samples, found) for method, found in lines.items()}
    own = others.pop("model")
    findings = EVALUATIONS[task].findings(predict_batch, train, own, params, folder)
    figures = {"dataset": samples.name} | own | findings.figures | {"leftOut": left_out}
    figures["baselines"] = {
        name: others.get(name, {}) | findings.baselines.get(name, {}) for name in others | findings.baselines
    }
    if len(validation):
        is_validation = (
            list(samples.table["id"]) == list(validation.table["id"]) and samples.root == validation.root
        )
        figures["validation"] = (
            own if is_validation else _summarise(validation, measure_in_batches(validation, predict_batch))
        )
    gallery.write_pictures(folder / "pictures")
    notes = [*map(_taught_by, last.history.teachers), *findings.notes]
    known = trained_on(samples, last.seen) if "keys" in samples.table else np.zeros(len(samples), bool)
    if trained := int(known.sum()):
        figures["trainedOn"] = trained
        notes.append(
            f"The model was trained on {trained:,} of these {len(samples):,} samples. "
            "Its figures say how well it fits them, and not how it does on new data."
        )
    notes += beside_paper(params.evaluate, figures)
    if "csv" in samples.name:
        figures["dataset"] = samples.title
    unseen = {method: list(compress(found, ~known)) for method, found in lines.items()}
    verdicts = findings.verdicts | against_baselines(samples.select(~known), unseen)
    if verdicts:
        figures["verdict"] = next(iter(verdicts.values()))["word"]
    if "initial" in predictors:
        verdicts |= forgetting(task, predict_batch, predictors["initial"])
    shown = replace(findings, notes=[*(f"Verdict: {each['text']}" for each in verdicts.values()), *notes])
    meanings = {**PASSES, **EVALUATIONS[task].MEANINGS}
    write_report(folder / "report.html", params, figures, shown, last.history, gallery, meanings)
    _announce(figures, notes)
    figures["verdicts"] = verdicts
    repeat_verdicts({"metrics": figures})
    write_json(folder / "figures.json", figures)
    return figures


def _compare(
    samples: Manifest, predict_batch: Predict, baselines: dict[str, Predict], folder: Path
) -> tuple[dict[str, list[dict[str, float]]], Gallery]:
    """Each sample's figures, for the `model` and for each baseline; and pictures of the model's."""
    task, measure = samples.task, SCORES[samples.task].measure
    lines: dict[str, list[dict[str, float]]] = {name: [] for name in ("model", *baselines)}
    gallery, table, predict = Gallery(len(samples)), [], one_at_a_time(task, predict_batch)
    predicted = in_batches(task, predict_batch, map(samples.load, range(len(samples))))
    for name, (sample, prediction) in zip(
        samples.table["id"], track(predicted, "Scoring", len(samples)), strict=True
    ):
        line = measure(sample, prediction, predict)
        lines["model"].append(line)
        shown = {key: value for key, value in line.items() if key in EVALUATIONS[task].MEANINGS}
        ranked = headline(task, line) or ""
        for method, baseline in baselines.items():
            lines[method].append(measure(sample, baseline(sample), baseline))
            shown[f"{method}.{ranked}"] = lines[method][-1][ranked]
        table.append({"id": name} | shown)
        gallery.add(name, line[ranked], shown, PICTURES[task].draw(sample, prediction))
    write_table(folder / "samples.csv", pd.DataFrame(table))
    return lines, gallery


def _summarise(samples: Manifest, lines: list[dict[str, float]]) -> Figures:
    return summarise_with_passes(samples.task, lines, list(samples.table.get("pass", [None] * len(lines))))


def _taught_by(teacher: dict[str, str]) -> str:
    terms = f" {teacher['terms']}" if "terms" in teacher else ""
    return f"The model learned from samples that were model-labelled by {teacher['name']}.{terms}"


def _save_check_samples(samples: Manifest, path: Path) -> None:
    arrays = {f"{i}/{name}": values for i in range(len(samples)) for name, values in samples.load(i).items()}
    np.savez_compressed(path, allow_pickle=False, **arrays)


def _announce(figures: Figures, notes: list[str]) -> None:
    methods = {"model": figures, **figures["baselines"]}
    tables = {figures["dataset"]: methods} | {
        f"The {part} pass": {name: method.get(part, {}) for name, method in methods.items()}
        for part in PASSES
        if part in figures
    }
    for title, rows in tables.items():
        count = rows["model"]["samples"]
        table = pd.DataFrame({name: scalars(row) for name, row in rows.items() if scalars(row)}).T
        say(f"{title}, {count:,} sample{'s' * (count != 1)}:")
        say(table.to_string(float_format="{:.3f}".format, na_rep=""))
    for note in notes:
        say(note)
    say(f"The report is {paths.EVALUATION / 'report.html'}")
