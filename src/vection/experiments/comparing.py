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
    """One row of a table that compares training runs. It groups runs that differ only in their seed.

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
        """The name shown for this group of training runs, which is that of its first run."""
        return self.runs[0].name

    @property
    def cost(self) -> tuple[int | None, bool]:
        """The mean duration of this group's runs in seconds, and whether it includes every stage."""
        costs = [run.cost for run in self.runs]
        whole = [seconds for seconds, complete in costs if complete and seconds is not None]
        partial = [seconds for seconds, _ in costs if seconds is not None]
        if not partial:
            return None, False
        return round(float(np.mean(whole or partial))), bool(whole)

    @property
    def worse(self) -> bool:
        """Whether this group of runs did worse than the run that it is compared with.

        That is so if its model or its settings were judged `worse`, or if its error is far higher even though
        the samples are too few for a verdict.
        """
        worse_model = self.model is not None and self.model.alarming
        worse_settings = self.settings is not None and self.settings.word == "worse"
        return worse_model or worse_settings

    def summary(self) -> dict[str, Any]:
        """Return this group of runs' results as a dictionary, for `vection compare --json`.

        Changes and intervals are fractions of the error of the comparison's first row.
        """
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
        """Return the metric, test set and every run's results, as `vection compare --json` prints them."""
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
    """Compare the named training runs with the first of them, and yield the result.

    The runs' files can be read until the `with` block ends.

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
    """Choose the runs to compare with `base`, when the user named no others.

    They are the DVC experiments on its commit. If there are none, it is the run in the working folder,
    provided that this differs from `base`.
    """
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
    """Group the named runs that differ only in their seed, and add DVC experiments with further seeds.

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
    """Tell whether `run` has the same settings, code and data as the runs of `group`, seed aside.

    A stored model is never taken for a repeat. Its card does not identify its weights: the exports of two
    steps of one run have the same settings, commit and seed.
    """
    if isinstance(run, StoredModel) and any(run.seed == other.seed for other in group):
        return False
    return run.differs_only_in_seed(group[0])


def _one_for_each_seed(runs: list[Run]) -> list[Run]:
    """Keep only the first run for each random seed.

    A seed occurs twice if, for example, a DVC experiment was applied to the workspace.
    """
    by_seed: dict[int | None, Run] = {}
    for run in runs:
        by_seed.setdefault(run.seed, run)
    return list(by_seed.values())


def _judge(row: Row, base: Row, errors: Errors) -> None:
    """Compare a group of runs with the `base` group, and store the results in `row`.

    They are the settings that differ, whether its models are better, and whether its settings are.
    """
    run = row.runs[0]
    base_run = base.runs[0]
    row.model = verdict.compare(errors.figure, row.errors.mean(0), base.errors.mean(0), errors.scenes)
    if run.differs_only_in_seed(base_run):
        row.changed = {} if run.seed == base_run.seed else {"seed": run.seed}
    else:
        row.changed = _changes(run, base_run)
        row.settings = verdict.compare_settings(errors.figure, row.errors, base.errors, errors.scenes)


def _changes(run: Run, base: Run) -> dict[str, Any]:
    """List how `run` differs from the `base` run: in its settings, code, data or starting weights."""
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
    """Return the settings in which `run` differs from the `base` run, with the values of `run`."""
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
    """Divide a difference between two runs' errors by the reference run's error; None if that is 0."""
    return round(difference / judged.before, 6) if judged.before else None


def _relative_interval(judged: Verdict) -> list[float | None] | None:
    """Divide the confidence interval of a change in error by the reference run's error.

    The result is None if there is no interval, or if that error is 0.
    """
    return [_relative(judged, end) for end in judged.interval] if judged.interval and judged.before else None
