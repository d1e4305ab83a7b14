"""Reading a project's commits and DVC experiments, without checking any of them out."""

import json
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from ruamel.yaml import YAML, YAMLError

from vection.core import paths
from vection.core.console import VectionError
from vection.core.git import git

Fetch = Callable[[Path], Path | None]
"""Gives a local file with the content that a path of the project had in some run; None if there is none."""
Stages = dict[str, dict[str, Any]]
"""The `stages` of a `dvc.lock`: each stage's `cmd`, `params`, `deps` and `outs`."""


@dataclass(frozen=True)
class Experiment:
    """A finished DVC experiment: its name, its own commit, and the commit that it was run on."""

    name: str
    commit: str
    baseline: str


def commit_of(revision: str) -> str | None:
    """Resolve a git revision, such as `HEAD~1` or a tag, to its commit; None if it is no revision."""
    found = git("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
    return found.decode().strip() if found else None


def experiments() -> list[Experiment]:
    """List the repository's finished experiments, oldest first."""
    listed = git("for-each-ref", "--sort=committerdate", "--format=%(objectname) %(refname)", "refs/exps")
    found = []
    for line in (listed or b"").decode().splitlines():
        commit, reference = line.split(" ", 1)
        # An experiment is refs/exps/AB/CDEF.../NAME, after its baseline. DVC's other references are shorter.
        parts = reference.split("/", 4)
        if len(parts) == 5 and len(parts[2]) == 2:
            found.append(Experiment(parts[4], commit, parts[2] + parts[3]))
    return found


def in_workspace(path: Path) -> Path | None:
    """Return `path` if that file exists, and otherwise None.

    This is the `Fetch` function for files in the working folder.
    """
    return path if path.is_file() else None


def read_stages(lock: Path | None) -> Stages:
    """Read the stages that a `dvc.lock` records; none if there is no such file."""
    try:
        return (YAML(typ="safe").load(lock) or {}).get("stages", {}) if lock else {}
    except YAMLError:
        raise VectionError(f"{paths.LOCK} is damaged. Does it hold an unresolved merge conflict?") from None


def hashes(stage: dict[str, Any], kind: str) -> dict[str, str]:
    """Give the MD5 of each of a recorded stage's `deps` or `outs`, by path."""
    return {entry["path"]: entry.get("md5") for entry in stage.get(kind, [])}


class Commit:
    """The files of one commit: those that git holds, and the outputs that DVC holds for it."""

    def __init__(self, commit: str, scratch: Path) -> None:
        """Prepare to read `commit`. Files that have to be copied are put below `scratch`."""
        self._commit = commit
        self._folder = Path(mkdtemp(dir=scratch))
        self.fetch: Fetch = cache(self._fetch)

    def in_git(self, path: Path) -> Path | None:
        """Copy a file out of the commit, and return the copy; None if git does not hold it."""
        content = git("show", f"{self._commit}:./{path.as_posix()}")
        if content is None:
            return None
        copy = self._copy_of(path)
        copy.write_bytes(content)
        return copy

    @cached_property
    def stages(self) -> Stages:
        """The stages that the commit's `dvc.lock` records."""
        return read_stages(self.in_git(paths.LOCK))

    def _fetch(self, path: Path) -> Path | None:
        """Find a local file with the content that `path` had in this commit, from git or from DVC."""
        if self._rerun is not None:
            return _cached_output(self._rerun, path)
        return self.in_git(path) or self._from_dvc(path)

    def _copy_of(self, path: Path) -> Path:
        """Return the temporary path to which a commit's file `path` is copied, and create its folder."""
        (self._folder / path).parent.mkdir(parents=True, exist_ok=True)
        return self._folder / path

    def _from_dvc(self, path: Path) -> Path | None:
        """Fetch an output from DVC's cache, or else from its remote."""
        if cached := _cached_output(self.stages, path):
            return cached
        from dvc.exceptions import DvcException
        from dvc_data.index import DataIndexDirError

        copy = self._copy_of(path)
        try:
            with self._dvc_files.open(path.as_posix(), "rb") as source, copy.open("wb") as target:
                shutil.copyfileobj(source, target)
        except (OSError, DvcException, DataIndexDirError):
            return None
        return copy

    @cached_property
    def _dvc_files(self) -> Any:
        """A `DVCFileSystem` for this git commit, which can also read outputs from DVC's remote storage."""
        from dvc.api import DVCFileSystem

        return DVCFileSystem(rev=self._commit)

    @cached_property
    def _rerun(self) -> Stages | None:
        """The DVC stage records of a local rerun of this commit, used if its own outputs are missing.

        It is None if the commit's own results can be fetched, or if there was no rerun. A fresh clone lacks
        the outputs that its `dvc.lock` names. `dvc repro` makes new ones, which no commit names, but DVC's
        run cache remembers which inputs they came from.
        """
        if "train" not in self.stages or self._from_dvc(paths.EVALUATION / "figures.json"):
            return None
        remade: dict[str, str] = {}
        stages = {}
        for name in ("prepare", "train", "evaluate"):
            recorded = self.stages.get(name, {})
            inputs = {path: remade.get(path, md5) for path, md5 in hashes(recorded, "deps").items()}
            wanted = (recorded.get("cmd"), recorded.get("params"), inputs)
            for run in _run_cache():
                if (run.get("cmd"), run.get("params"), hashes(run, "deps")) == wanted:
                    stages[name] = run
                    remade |= hashes(run, "outs")
                    break
        return stages if "train" in stages else None


def _cached_output(stages: Stages, path: Path) -> Path | None:
    """Find the copy of `path` in DVC's local cache, if one of `stages` wrote it; otherwise None.

    The cache names each file after its MD5.
    """

    def stored(md5: str | None) -> Path | None:
        return in_workspace(_cache_folder() / "files/md5" / md5[:2] / md5[2:]) if md5 else None

    for stage in stages.values():
        for output, md5 in hashes(stage, "outs").items():
            if path == Path(output):
                return stored(md5)
            if path.is_relative_to(output) and (listing := stored(md5)):
                within = {entry["relpath"]: entry["md5"] for entry in json.loads(listing.read_bytes())}
                return stored(within.get(path.relative_to(output).as_posix()))
    return None


def _run_cache() -> Iterator[dict[str, Any]]:
    """Read every stage that DVC remembers running here, the latest first."""
    entries = (_cache_folder() / "runs").glob("*/*/*")
    for entry in sorted(entries, key=lambda entry: entry.stat().st_mtime, reverse=True):
        yield YAML(typ="safe").load(entry) or {}


def _cache_folder() -> Path:
    """Find the project's DVC cache, which its configuration may have moved."""
    return _cache_folder_of(Path.cwd())


@cache
def _cache_folder_of(project: Path) -> Path:
    """Ask DVC where a project's cache is. The answer is remembered, since opening DVC is slow."""
    from dvc.exceptions import NotDvcRepoError
    from dvc.repo import Repo

    try:
        with Repo(str(project)) as repository:
            return Path(repository.cache.legacy.path)
    except NotDvcRepoError:
        raise VectionError(
            f"{project} is not in a DVC project. Go to the folder of its params.yaml."
        ) from None
