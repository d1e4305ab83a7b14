"""Scoring the trained model and the baselines on the same samples."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import compress, tee
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from vection.checkpoints.archive import Checkpoint
from vection.core import paths
from vection.core.console import counted, say, track
from vection.core.overlapping import overlapped
from vection.core.tasks import Arrays, Figures, Predict, one_at_a_time
from vection.core.verdicts import repeat_verdicts
from vection.data.listings import USER_PREFIX
from vection.data.manifest import Manifest
from vection.evaluation import real_pair
from vection.evaluation.batching import in_batches, measure_in_batches
from vection.evaluation.export_samples import save_export_samples
from vection.evaluation.paper import beside_paper
from vection.evaluation.report.gallery import Gallery
from vection.evaluation.report.page import write_report
from vection.evaluation.sample_table import sample_table
from vection.evaluation.selection import how_to_score_more, select, trained_on
from vection.evaluation.tasks import EVALUATIONS
from vection.evaluation.verdicts import against_baselines, forgetting
from vection.formats.files import write_table
from vection.metrics.error_maps import error_maps
from vection.metrics.scoring import PASSES, checked, scalars, summarise, summarise_with_passes
from vection.metrics.tasks import PICTURES, SCORES, headline
from vection.params.schema import Params

MAX_GROUPS = 30
"""A user's column with more values than this is taken for names or numbers, and is not grouped by."""

Scores = dict[str, list[dict[str, float]]]
"""For the `model` and for each baseline, the figures of each sample."""


def evaluate(
    params: Params,
    train: Manifest,
    validation: Manifest,
    predictors: Mapping[str, Predict],
    last: Checkpoint,
    folder: Path,
) -> Figures:
    """Score the model, write the per-sample table, pictures and report to `folder`, and return the figures.

    Args:
        predictors: functions of batches: the `model`, and `initial` if training started from trained weights.
        last: the run's last checkpoint, for its curves and the images that it has seen.
    """
    task = params.task
    evaluation = EVALUATIONS[task]
    predict_batch = checked(predictors["model"])
    train = train.to_score(params.init_from)
    validation = validation.to_score(params.init_from)
    baselines = evaluation.baselines(train)
    if "initial" in predictors:
        baselines["initial"] = one_at_a_time(task, predictors["initial"])

    with TemporaryDirectory() as scratch:
        samples, left_out = select(params, train, validation, last.seen, Path(scratch))
        if left_out:
            say(f"Left out {left_out:,} samples that the model was trained on")
        scores, gallery = _score(samples, predict_batch, baselines)
        save_export_samples(samples, train, folder)
    write_table(folder / "samples.csv", sample_table(samples, scores, evaluation.MEANINGS))
    gallery.write_pictures(folder / "pictures")

    others = {method: _summarise(samples, lines) for method, lines in scores.items()}
    own = others.pop("model")
    findings = evaluation.findings(predict_batch, train, own, params, folder)
    figures = {"dataset": samples.name} | own | findings.figures | {"leftOut": left_out}
    figures["baselines"] = {
        name: others.get(name, {}) | findings.baselines.get(name, {}) for name in others | findings.baselines
    }
    if _same_samples(samples, validation):
        figures["validation"] = own
    elif len(validation):
        figures["validation"] = _summarise(validation, measure_in_batches(validation, predict_batch))
    if groups := _by_own_columns(samples, scores):
        figures["byColumn"] = groups

    notes = [*map(_taught_by, last.history.teachers), *findings.notes]
    known = trained_on(samples, last.seen)
    if known.any():
        figures["trainedOn"] = int(known.sum())
        notes.append(
            f"The model was trained on {known.sum():,} of these {len(samples):,} samples. "
            "Its figures say how well it fits them, and not how it does on new data."
        )
    notes += beside_paper(params.evaluate, figures)
    if "csv" in samples.name:
        figures["dataset"] = samples.title

    unseen = {method: list(compress(lines, ~known)) for method, lines in scores.items()}
    verdicts = against_baselines(samples.select(~known), unseen, how_to_score_more(params))
    figures |= _main_verdict(verdicts, findings.verdicts)
    if "initial" in predictors:
        verdicts |= forgetting(task, predict_batch, predictors["initial"])
    verdicts |= findings.verdicts  # These qualify the others, so they are the last that a run prints.

    shown = replace(findings, verdicts=verdicts, notes=notes)
    meanings = {**PASSES, **evaluation.MEANINGS}
    write_report(folder / "report.html", params, figures, shown, last.history, gallery, meanings)
    _print_figures(figures, notes)
    figures["verdicts"] = verdicts
    if notes:
        figures["notes"] = notes
    repeat_verdicts({"metrics": figures})
    return figures


def _score(
    samples: Manifest, predict_batch: Predict, baselines: dict[str, Predict]
) -> tuple[Scores, Gallery]:
    """Score the model and the baselines on every sample, and draw the model's predictions."""
    task = samples.task
    measure = SCORES[task].measure
    predict = one_at_a_time(task, predict_batch)

    def load_and_score_baselines(index: int) -> tuple[Arrays, dict[str, dict[str, float]]]:
        sample = samples.load(index)
        return sample, {name: measure(sample, method(sample), method) for name, method in baselines.items()}

    for_model, for_baselines = tee(overlapped(load_and_score_baselines, range(len(samples))))
    predicted = in_batches(task, predict_batch, (sample for sample, _ in for_model))
    scores: Scores = {name: [] for name in ("model", *baselines)}
    gallery = Gallery(len(samples))
    for name, (sample, prediction), (_, rivals) in zip(
        samples.table["id"], track(predicted, "Scoring", len(samples)), for_baselines, strict=True
    ):
        line = measure(sample, prediction, predict)
        for method, found in {"model": line, **rivals}.items():
            scores[method].append(found)
        ranked = headline(task, line) or ""
        shown = {key: value for key, value in line.items() if key in EVALUATIONS[task].MEANINGS}
        shown |= {f"{method}.{ranked}": found[ranked] for method, found in rivals.items()}
        gallery.add(
            name,
            line[ranked],
            shown,
            PICTURES[task].draw(sample, prediction),
            losses={method: line[ranked] - found[ranked] for method, found in rivals.items()},
            scales={
                caption: errors.scale() for caption, errors in error_maps(task, sample, prediction).items()
            },
        )
    return scores, gallery


def _summarise(samples: Manifest, lines: list[dict[str, float]]) -> Figures:
    """Pool one method's figures over the samples, and over each of a rendered dataset's passes."""
    return summarise_with_passes(samples.task, lines, list(samples.table.get("pass", [None] * len(lines))))


def _same_samples(first: Manifest, second: Manifest) -> bool:
    """Tell whether two manifests list the same samples of the same folder."""
    return list(first.table["id"]) == list(second.table["id"]) and first.root == second.root


def _by_own_columns(samples: Manifest, scores: Scores) -> Figures:
    """Break down each method's headline figure by the values of the user's own columns."""
    found: Figures = {}
    for column in (str(name) for name in samples.table if str(name).startswith(USER_PREFIX)):
        values = samples.table[column].fillna("(empty)")
        if not 1 < values.nunique() <= MAX_GROUPS:
            continue
        groups = found[column.removeprefix(USER_PREFIX)] = {}
        for value in sorted(values.unique()):
            members = values == value
            groups[value] = {"samples": int(members.sum())}
            for method, lines in scores.items():
                pooled = summarise(samples.task, list(compress(lines, members)))
                if figure := headline(samples.task, pooled):
                    groups[value][method] = pooled[figure]
    return found


def _main_verdict(comparisons: dict[str, Figures], checks: dict[str, Figures]) -> Figures:
    """Choose the evaluation's main verdict, which DVC tracks, and name any method that it compares with."""
    if "steering" in checks:
        return {"verdict": checks["steering"]["word"]}
    found = {}
    if comparisons:
        rival = next(iter(comparisons))
        found = {"verdict": comparisons[rival]["word"], "verdictAgainst": rival}
    if "transfer" in checks:
        found["onRealFrames"] = checks["transfer"]["word"]
    return found


def _taught_by(teacher: dict[str, str]) -> str:
    """Write the note that names a teacher whose labels the model learned from, with its terms."""
    terms = f" {teacher['terms']}" if "terms" in teacher else ""
    return f"The model learned from samples that were model-labelled by {teacher['name']}.{terms}"


def _print_figures(figures: Figures, notes: list[str]) -> None:
    """Print a table of the model beside its baselines, one for each part of the test set, and the notes."""
    methods = {"model": figures, **figures["baselines"]}
    parts = {name: f"The {name} pass" for name in PASSES} | {
        real_pair.NAME: f"A real pair ({real_pair.NAME})"
    }
    tables = {figures["dataset"]: methods} | {
        title: {name: method.get(part, {}) for name, method in methods.items()}
        for part, title in parts.items()
        if part in figures
    }
    for title, rows in tables.items():
        table = pd.DataFrame({name: scalars(row) for name, row in rows.items() if scalars(row)}).T
        say(f"{title}, {counted(rows['model']['samples'], 'sample')}:")
        say(table.to_string(float_format="{:.3f}".format, na_rep=""))
    for note in notes:
        say(note)
    say(f"The report is {paths.EVALUATION / 'report.html'}")
