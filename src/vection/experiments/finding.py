"""Finding the runs that a user names, among experiments, commits, kept models and exports."""

from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

from vection.core import paths
from vection.core.console import VectionError, some
from vection.experiments import history
from vection.experiments.history import Commit, Experiment, in_workspace, read_stages
from vection.experiments.runs import CARD, PipelineRun, Pretrained, Run, StoredModel
from vection.formats.files import subfolders

WORKSPACE = "workspace"
PRETRAINED = "pretrained"


class Finder:
    """Looks up the current project's training runs by name, commit or DVC experiment.

    Files that have to be copied out of a commit go below `scratch`.
    """

    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._experiment_runs: dict[Experiment, PipelineRun] = {}

    @cached_property
    def head(self) -> str | None:
        """The commit that is checked out."""
        return history.commit_of("HEAD")

    @cached_property
    def workspace(self) -> PipelineRun:
        """The training run whose outputs are in the project's working folder now."""
        stages = read_stages(in_workspace(paths.LOCK))
        return PipelineRun(WORKSPACE, in_workspace, in_workspace, stages, self.head)

    def find(self, name: str) -> list[Run]:
        """Find the run with this name, or every experiment that this pattern matches."""
        if name == WORKSPACE:
            return [self.workspace]
        if name == PRETRAINED:
            return [Pretrained(name)]
        if experiments := self.experiments_named(name):
            return list(experiments)
        for folder in (paths.MODELS / name, Path(name)):
            if (folder / paths.KEPT_CHECKPOINT).is_file() or (folder / CARD).is_file():
                return [StoredModel(name, folder)]
        if commit := history.commit_of(name):
            return [self._at(name, commit, baseline=commit)]
        known = [experiment.name for experiment in reversed(self._experiments)]
        known += [folder.name for folder in subfolders(paths.MODELS)]
        raise VectionError(
            f'"{name}" names no experiment, git revision, model in {paths.MODELS}/ or export folder. '
            f"There are: {some([WORKSPACE, PRETRAINED, *known], 12)}."
        )

    def experiments_named(self, pattern: str) -> list[PipelineRun]:
        """Find the DVC experiments whose names match `pattern`, preferring those run on HEAD.

        Experiments on other commits are returned only if none on HEAD matches.
        """
        matching = [each for each in self._experiments if fnmatchcase(each.name, pattern)]
        chosen = [each for each in matching if each.baseline == self.head] or matching
        names = [each.name for each in chosen]
        if ambiguous := [each for each in chosen if names.count(each.name) > 1]:
            raise VectionError(
                f"experiments on several commits are called {ambiguous[0].name}. "
                f"Name one by its own commit: {some([each.commit[:7] for each in ambiguous])}."
            )
        return [self._run_of(experiment) for experiment in chosen]

    def experiments_on(self, commit: str | None) -> list[PipelineRun]:
        """Find the experiments that were run on a commit, oldest first."""
        return [self._run_of(each) for each in self._experiments if each.baseline == commit]

    @cached_property
    def _experiments(self) -> list[Experiment]:
        """All of the repository's finished experiments, oldest first."""
        return history.experiments()

    def _run_of(self, experiment: Experiment) -> PipelineRun:
        """Return the `PipelineRun` that reads a DVC experiment's results.

        It is the same object every time, so runs can be compared by identity.
        """
        if experiment not in self._experiment_runs:
            self._experiment_runs[experiment] = self._at(
                experiment.name, experiment.commit, experiment.baseline
            )
        return self._experiment_runs[experiment]

    def _at(self, name: str, commit: str, baseline: str) -> PipelineRun:
        """Create a `PipelineRun` that reads its settings and results from a git commit."""
        files = Commit(commit, self._scratch)
        return PipelineRun(name, files.fetch, files.in_git, files.stages, baseline)
