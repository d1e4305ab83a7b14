"""Comparing runs: grouping them by their settings, and judging each group against the first."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from vection.core.console import VectionError, some, warn
from vection.experiments.finding import Finder
from vection.experiments.runs import PipelineRun, Run, StoredModel
from vection.experiments.scores import Errors, Scorer
from vection.metrics import verdict
from vection.metrics.verdict import Verdict
from vection.params.schema import Evaluate

SAME_SETTINGS = "the same"
COLUMNS = [
    "name",
    "changed",
    "seeds",
    "value",
    "change",
    "interval",
    "model",
    "settings",
    "settingsInterval",
    "seconds",
]
"""The keys of a row's summary. The first row lacks those from `change` to `settingsInterval`."""
_EXPLAINED_BY = {"code": (), "data": ("data.", "task"), "starting weights": ("initFrom", "resumeFrom")}
"""For each input of a run, the settings that change it. If one of them is listed, the input need not be."""


@dataclass
class Row:
    """One line of a comparison: runs that differ only in their seed. The first gives it its name.

    Attributes:
        errors: [seeds, samples], each run's error on each sample.
        changed: the settings that differ from the first row's, with this row's values. Inputs that are not
            settings, such as `code`, have the value "changed".
        model: whether these models are better than the first row's, on these samples.
        settings: whether these settings train better models, allowing for the seed. It is None for the
            first row, and for a row whose settings are the first row's.
    """

    runs: list[Run]
    errors: np.ndarray
    changed: dict[str, Any] = field(default_factory=dict)
    model: Verdict | None = None
    settings: Verdict | None = None

    @property
    def name(self) -> str:
        """The name of the row's first run."""
        return self.runs[0].name

    @property
    def cost(self) -> tuple[int | None, bool]:
        """The mean seconds that one of these runs took, and whether that covers all of its stages."""
        costs = [run.cost for run in self.runs]
        whole = [seconds for seconds, complete in costs if complete and seconds is not None]
        partial = [seconds for seconds, _ in costs if seconds is not None]
        if not partial:
            return None, False
        return round(float(np.mean(whole or partial))), bool(whole)

    @property
    def worse(self) -> bool:
        """Whether either verdict is `worse`, or the error is far higher though the samples are few."""
        worse_model = self.model is not None and self.model.alarming
        worse_settings = self.settings is not None and self.settings.word == "worse"
        return worse_model or worse_settings

    def summary(self) -> dict[str, Any]:
        """Give the row as `--json` prints it. Changes and intervals are fractions of the base's value."""
        found: dict[str, Any] = {"name": self.name, "value": round(float(self.errors.mean()), 6)}
        found |= {"seeds": len(self.runs), "changed": self.changed, "seconds": self.cost[0]}
        if not self.model:
            return found
        return found | {
            "change": _relative(self.model, self.model.after - self.model.before),
            "interval": _relative_interval(self.model),
            "model": self.model.word,
            "settings": self.settings.word if self.settings else SAME_SETTINGS,
            "settingsInterval": _relative_interval(self.settings) if self.settings else None,
        }


@dataclass(frozen=True)
class Comparison:
    """The result of comparing runs: a row for each group of runs, all scored on one test set.

    Attributes:
        rows: the base's row comes first.
        errors: every run's error on every sample.
        scorer: can run the models again, to draw their predictions.
        workspace: the run in this folder, whose params any suggested command starts from.
    """

    rows: list[Row]
    errors: Errors
    scorer: Scorer
    workspace: PipelineRun

    def summary(self) -> dict[str, Any]:
        """Give the comparison as `--json` prints it."""
        return {
            "metric": self.errors.figure,
            "dataset": self.scorer.dataset,
            "samples": len(self.errors.ids),
            "scenes": len(set(self.errors.scenes)),
            "runs": [row.summary() for row in self.rows],
        }


@contextmanager
def comparison(
    names: Sequence[str], data: str | PathLike[str] | None = None, data_format: str = "auto"
) -> Iterator[Comparison]:
    """Compare the named runs with the first of them. Their files can be read until the `with` block ends.

    Args:
        names: the runs; by default, HEAD. If there is only one, the experiments on its commit are ranked
            against it.
        data: a dataset to score every model on, in place of the first run's test set.
        data_format: its format, as in `data.format`.
    """
    if data is None and data_format != "auto":
        raise VectionError("--format is that of --data, which is not given")
    test_set = None if data is None else Evaluate(path=Path(data), format=data_format)
    with TemporaryDirectory() as scratch:
        finder = Finder(Path(scratch))
        named = [run for name in names or ["HEAD"] for run in finder.find(name)]
        ranking = len(named) == 1
        if ranking:
            named += _rivals_of(named[0], finder)
        for run in named:
            if isinstance(run, PipelineRun):
                run.warn_if_edited()
        groups = _groups(list(dict.fromkeys(named)), finder)
        scorer = Scorer([run for group in groups for run in group], test_set, Path(scratch))
        errors = scorer.errors()
        base, *others = (Row(group, np.stack([errors.by_run[run] for run in group])) for group in groups)
        for row in others:
            _judge(row, base, errors)
        if ranking:
            others.sort(key=lambda row: row.errors.mean())
        yield Comparison([base, *others], errors, scorer, finder.workspace)


def _rivals_of(base: Run, finder: Finder) -> list[Run]:
    """Choose what to rank against a run that was named alone: experiments, or else a changed workspace."""
    commit = base.baseline if isinstance(base, PipelineRun) else finder.head
    rivals: list[Run] = [run for run in finder.experiments_on(commit) if run is not base]
    if other_tasks := [run.name for run in rivals if base.task and run.task != base.task]:
        warn(f"left out {some(other_tasks)}, whose task is not {base.task}")
        rivals = [run for run in rivals if run.task == base.task]
    workspace = finder.workspace
    if not rivals and workspace.stages and workspace.stages != getattr(base, "stages", None):
        return [workspace]
    return rivals


def _groups(named: list[Run], finder: Finder) -> list[list[Run]]:
    """Put runs that differ only in their seed together, with any such experiments that were not named.

    If that would leave a single group, each named run is a group of its own, so that seeds can be compared.
    """
    groups: list[list[Run]] = []
    for run in named:
        if group := next((group for group in groups if _belongs_in(group, run)), None):
            group.append(run)
        else:
            groups.append([run])
    if len(groups) == 1:
        return [[run] for run in named]
    commits = [finder.head, *(run.baseline for run in named if isinstance(run, PipelineRun))]
    unnamed = [run for commit in dict.fromkeys(commits) for run in finder.experiments_on(commit)]
    for group in groups:
        group += [run for run in unnamed if run.differs_only_in_seed(group[0]) and run.scores is not None]
    return [_one_for_each_seed(group) for group in groups]


def _belongs_in(group: list[Run], run: Run) -> bool:
    """Tell whether a named run is another seed of a group's runs, or a repeat of one of them.

    A stored model is never taken for a repeat. Its card does not identify its weights: the exports of two
    steps of one run have the same settings, commit and seed.
    """
    if isinstance(run, StoredModel) and any(run.seed == other.seed for other in group):
        return False
    return run.differs_only_in_seed(group[0])


def _one_for_each_seed(runs: list[Run]) -> list[Run]:
    """Drop repeats of a seed, such as an experiment and the workspace that it was applied to."""
    by_seed: dict[int | None, Run] = {}
    for run in runs:
        by_seed.setdefault(run.seed, run)
    return list(by_seed.values())


def _judge(row: Row, base: Row, errors: Errors) -> None:
    """Fill in what a row changed, and both of its verdicts."""
    run = row.runs[0]
    base_run = base.runs[0]
    row.model = verdict.compare(errors.figure, row.errors.mean(0), base.errors.mean(0), errors.scenes)
    if run.differs_only_in_seed(base_run):
        row.changed = {} if run.seed == base_run.seed else {"seed": run.seed}
    else:
        row.changed = _changes(run, base_run)
        row.settings = verdict.compare_settings(errors.figure, row.errors, base.errors, errors.scenes)


def _changes(run: Run, base: Run) -> dict[str, Any]:
    """List how a run differs from the base: in its settings, and in its code, data or starting weights."""
    if not (run.params and base.params):
        return {}
    changed = _changed_settings(run, base)
    for name, prefixes in _EXPLAINED_BY.items():
        differs = name in run.inputs and name in base.inputs and run.inputs[name] != base.inputs[name]
        explained = any(key.startswith(prefixes) for key in changed)
        if differs and not explained:
            changed[name] = "changed"
    return changed


def _changed_settings(run: Run, base: Run) -> dict[str, Any]:
    """List the settings in which a run differs from the base, with the run's values."""
    if type(run) is type(base):
        keys = list(run.settings | base.settings)
    else:
        # A stored model lists every option, whereas params.yaml leaves out those that have their defaults.
        keys = [key for key in run.settings if key in base.settings]
    changed = {key: run.settings.get(key) for key in keys if run.settings.get(key) != base.settings.get(key)}
    for section in ("model", "loss"):
        name = f"{section}.name"
        if name in changed:  # The options of two different networks or losses are not comparable.
            changed = {
                key: value
                for key, value in changed.items()
                if key == name or not key.startswith(f"{section}.")
            }
    return changed


def _relative(judged: Verdict, difference: float) -> float | None:
    """Express a difference as a fraction of the base's error; None if that error is 0."""
    return round(difference / judged.before, 6) if judged.before else None


def _relative_interval(judged: Verdict) -> list[float | None] | None:
    """Express a verdict's interval in fractions of the base's error; None if it has none."""
    return [_relative(judged, end) for end in judged.interval] if judged.interval and judged.before else None
