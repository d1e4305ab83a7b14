"""Getting every run's error on each sample of one and the same test set."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from vection.core import paths
from vection.core.console import VectionError, counted, say, some, track, warn
from vection.core.tasks import Predict
from vection.data.dataset_format import is_empty
from vection.data.manifest import SPLITS, Manifest, read_prepared
from vection.data.preparing import prepare
from vection.evaluation import real_pair
from vection.evaluation.sample_table import content_digests, sample_table
from vection.evaluation.selection import read_test_set, trained_on
from vection.experiments.predictors import predictor_of
from vection.experiments.runs import FIGURES, PipelineRun, Run
from vection.formats.files import inert, require
from vection.metrics.tasks import SCORES
from vection.params.data import DataParams
from vection.params.own_code import is_own
from vection.params.schema import Evaluate


@dataclass(frozen=True)
class Errors:
    """The errors of several runs on the same samples.

    Attributes:
        figure: the name of the error, such as `epe`.
        rows: [samples], each sample's position in the test set.
        ids: [samples], each sample's name.
        scenes: [samples], each sample's scene.
        by_run: for each run, [samples], weighted so that their mean is the run's figure.
        weights: [samples], with a mean of 1.
    """

    figure: str
    rows: np.ndarray
    ids: list[str]
    scenes: np.ndarray
    by_run: dict[Run, np.ndarray]
    weights: np.ndarray


class Scorer:
    """Gets the errors of several runs on one test set.

    The test set is the dataset at `data`, or by default that of the first run that was evaluated.

    A run's stored scores are used if they are of those very samples. Any other run's model is run on them.
    """

    def __init__(self, runs: list[Run], data: Evaluate | None, scratch: Path) -> None:
        self._runs = runs
        self._data = data
        self._scratch = scratch
        self._predictors: dict[Run, Predict] = {}
        self.task = _shared_task(runs)
        self._reference = next((run for run in runs if run.scores is not None), None)
        if not data and not self._reference:
            raise VectionError(
                f"there are no scores of {some([run.name for run in runs])} here. Run `dvc repro`, fetch "
                "earlier results with `dvc pull --all-commits`, or name a test set with --data."
            )

    @property
    def dataset(self) -> str:
        """The name of the test set on which the runs are compared."""
        if self._data or not self._reference:
            return self.samples.title
        return self._reference.json(FIGURES).get("dataset", "the first run's samples")

    def predictor(self, run: Run) -> Predict:
        """Return a function that runs this run's model on one sample, loading the model on first use."""
        if run not in self._predictors:
            self._predictors[run] = predictor_of(run, self.task)
        return self._predictors[run]

    def errors(self) -> Errors:
        """Gather each run's error on each sample that none of the models was trained on."""
        tables = self._stored_scores()
        unscored = [run for run in self._runs if run not in tables]
        kept = self._unseen_by(unscored) if unscored else np.ones(len(tables[self._runs[0]]), bool)
        tables = {run: table[kept].reset_index(drop=True) for run, table in tables.items()}
        tables |= {run: self._score(run, self.samples.select(kept)) for run in unscored}

        figure = _shared_figure(self.task, list(tables.values()))
        known = np.all([np.isfinite(table[figure]) for table in tables.values()], 0)
        # An earlier release wrote no `weight` or `scene`, so they come from a newer table if there is one.
        first = max(tables.values(), key=lambda table: "content" in table)[known]
        weights = first["weight"].to_numpy(float) if "weight" in first else np.ones(len(first))
        weights = weights / weights.mean()
        by_run = {run: table[figure].to_numpy(float)[known] * weights for run, table in tables.items()}
        rows = np.flatnonzero(kept)[known]
        return Errors(figure, rows, list(first["id"]), self._scenes(first), by_run, weights)

    def _unseen_by(self, runs: list[Run]) -> np.ndarray:
        """Return a mask of the test samples that none of `runs` was trained on.

        It prints how many samples that leaves out, and fails if none remains.
        """
        unseen = np.ones(len(self.samples), bool)
        for run in runs:
            if run.checkpoint:
                unseen &= ~trained_on(self.samples, run.checkpoint.seen)
        if not unseen.any():
            raise VectionError(
                f"one of these models was trained on all of {self.dataset}. Give other --data."
            )
        if not unseen.all():
            say(f"Left out {counted(int((~unseen).sum()), 'sample')} that one of the models was trained on")
        return unseen

    @cached_property
    def samples(self) -> Manifest:
        """The samples on which the runs are compared. They are read only when they are needed."""
        if self._data:
            own = next((run.params.data for run in self._runs if run.params), DataParams())
            require(self._data.path)
            return read_test_set(self.task, own, self._data, self._scratch / "data", section=None)
        assert self._reference and self._reference.scores is not None
        wanted = self._reference.scores
        for candidate in self._candidates(self._reference):
            positions = {inert(name): index for index, name in enumerate(candidate.table["id"])}
            if set(wanted["id"]) <= positions.keys():
                found = candidate.select(np.array([positions[name] for name in wanted["id"]]))
                if "content" not in wanted or content_digests(found) == list(wanted["content"]):
                    return found
        raise VectionError(
            f"a model has to be run on the samples that {self._reference.name} was scored on, but they are "
            "gone or have changed. Fetch them with `dvc pull`, or name a test set with --data."
        )

    def _candidates(self, run: Run) -> Iterator[Manifest]:
        """Read, one at a time, the datasets that the run's test set may have been taken from."""
        params = run.params
        if not params or run.scores is None:
            return
        if "content" in run.scores and paths.PREPARED.is_dir():
            prepared = [read_prepared(split) for split in SPLITS]
            if prepared[0].task == self.task:
                yield prepared[1]
                yield replace(prepared[1], table=pd.concat([x.table for x in prepared], ignore_index=True))
        # A model from elsewhere never chooses code to run, and a reader of the user's own is code.
        formats = [params.evaluate.format, params.data.format, *(source.format for source in params.data.mix)]
        if any(map(is_own, formats)) and not isinstance(run, PipelineRun):
            return
        has_test_set = params.evaluate.path.exists() and not is_empty(params.evaluate.path)
        if has_test_set and (params.data.only_synthetic or params.evaluate.path != params.data.path):
            yield read_test_set(self.task, params.data, params.evaluate, self._scratch / "evaluate")
        if params.data.only_synthetic or (params.data.path.exists() and not is_empty(params.data.path)):
            yield prepare(self.task, params.data, self._scratch / "prepared")
        if self.task == "flow":
            yield real_pair.as_test_set(self._scratch)

    def _stored_scores(self) -> dict[Run, pd.DataFrame]:
        """Return the saved per-sample scores of each run that was already evaluated on this test set."""
        if self._data or not self._reference or self._reference.scores is None:
            return {}
        wanted = self._reference.scores
        tables = {
            run: run.scores
            for run in self._runs
            if run.scores is not None and _same_samples(run.scores, wanted)
        }
        # An earlier release did not record its samples' content, so they cannot be found again to run
        # another model on. Nor did it record the pixel counts by which scene flow's figures are pooled.
        if "content" not in wanted and (len(tables) < len(self._runs) or self.task == "sceneflow"):
            return {}
        for run in tables:
            if seen := run.json(FIGURES).get("trainedOn"):
                warn(f"{run.name} was trained on {seen:,} of these samples, which flatters it")
        return tables

    def _score(self, run: Run, samples: Manifest) -> pd.DataFrame:
        """Run a model on the samples, and tabulate its errors as `evaluate` would."""
        predict = self.predictor(run)
        say(f"Scoring {run.name} on {self.dataset}")
        lines = []
        for index in track(range(len(samples)), run.name, len(samples)):
            sample = samples.load(index)
            lines.append(SCORES[self.task].measure(sample, predict(sample), predict))
        return sample_table(samples, {"model": lines}, SCORES[self.task].HEADLINES)

    def _scenes(self, table: pd.DataFrame) -> np.ndarray:
        """Return the name of the scene that each sample in a table of scores belongs to.

        An older evaluation did not record scenes, so they are then looked up in its prepared data.
        """
        if "scene" in table:
            return table["scene"].to_numpy(object)
        known = self._reference.prepared_scenes() if isinstance(self._reference, PipelineRun) else {}
        if all(name in known for name in table["id"]):
            return np.array([known[name] for name in table["id"]], object)
        return np.array(self.samples.scenes(), object)[table.index]


def _shared_task(runs: list[Run]) -> str:
    """Return the task that all runs share, or fail if they differ. If no run names one, return `flow`."""
    tasks = {run.task: run.name for run in reversed(runs) if run.task}
    if len(tasks) > 1:
        listed = ", and ".join(f"{name} is a {task} model" for task, name in reversed(tasks.items()))
        raise VectionError(f"{listed}. Name runs of one task.")
    return next(iter(tasks), "flow")


def _same_samples(first: pd.DataFrame, second: pd.DataFrame) -> bool:
    """Tell whether two evaluations scored the same frames against the same truth, in the same order."""
    if "content" in first and "content" in second:
        return list(first["content"]) == list(second["content"])
    # An earlier release wrote no digests. But a baseline's errors depend only on the samples.
    shared = [
        name
        for name in first
        if str(name).startswith(("zero.", "classical.", "constant.")) and name in second
    ]
    return (
        list(first["id"]) == list(second["id"])
        and bool(shared)
        and np.allclose(first[shared], second[shared], rtol=1e-4, equal_nan=True)
    )


def _shared_figure(task: str, tables: list[pd.DataFrame]) -> str:
    """Choose the metric to compare runs by: the first of the task's main metrics that every run has."""
    for figure in SCORES[task].HEADLINES:
        # Each run may have had another teacher, so agreement with it is no common measure.
        if figure != "teacherEpe" and all(
            figure in table and table[figure].notna().any() for table in tables
        ):
            return figure
    raise VectionError("these samples have no known truth, so there is nothing to compare the models by")
