"""Bring the lists of params, dependencies and outputs in a project's dvc.yaml up to date.

Users may repeat one of our stages with `foreach` or `matrix`, spell its paths with `vars`, or share its
lists through YAML anchors. So entries are compared as DVC expands them, and not as they are written.
"""

from collections import Counter
from pathlib import Path, PurePosixPath
from types import SimpleNamespace
from typing import Any

from dvc.exceptions import DvcException
from dvc.fs import localfs
from dvc.parsing import DataResolver
from ruamel.yaml import YAML

from vection.core.console import VectionError, warn

PIPELINE = Path("dvc.yaml")
OBSOLETE_SCRIPT = Path("stages/environment.py")
"""A dependency of the stages in early releases."""
OUTPUT_LISTS = ("outs", "metrics", "plots")

Stage = dict[str, Any]
"""A stage's definition in dvc.yaml."""


def complete_stages(pipeline: Any, template: bytes) -> None:
    """Add to each of vection's stages the entries that it lacks, and leave the user's own in place.

    Args:
        pipeline: the project's dvc.yaml, loaded with its comments. It is changed in place.
        template: the content of a new project's dvc.yaml.
    """
    our_stages: dict[str, Stage] = YAML(typ="safe").load(template)["stages"]
    for name in our_stages:
        if not isinstance((pipeline.get("stages") or {}).get(name), dict):
            raise VectionError(f"{PIPELINE} has no stage {name}. Put it back. Nothing was changed.")

    our_outputs = {path for stage in our_stages.values() for path in _outputs(stage)}
    for name, ours in our_stages.items():
        _complete_stage(pipeline, name, ours, our_outputs)

    written = Counter(path for stage in _expand(pipeline).values() for path in _outputs(stage))
    contested = [path for path, count in written.items() if count > 1]
    if contested:
        raise VectionError(
            f"{PIPELINE}: more than one stage would have the output {contested[0]}. Give each stage "
            "its own outs and metrics, and run `vection upgrade` again. Nothing was changed."
        )


def _complete_stage(pipeline: Any, name: str, ours: Stage, our_outputs: set[PurePosixPath]) -> None:
    """Add to a stage in the user's dvc.yaml the params, dependencies and outputs that it now needs.

    `ours` is that stage in a new project. An entry that DVC would refuse is not added.
    """
    definition = pipeline["stages"][name]
    body = definition["do"] if "foreach" in definition else definition
    if body.get("wdir", ".") != ".":
        needed = ", ".join(ours["deps"])
        warn(f"{PIPELINE}: {name} runs in another folder, so it was left alone. It must depend on {needed}.")
        return

    expanded = _expand(pipeline)
    copies = [stage for full_name, stage in expanded.items() if full_name.partition("@")[0] == name]
    written = {path for stage in expanded.values() for path in _outputs(stage)}
    repeated = "foreach" in definition or "matrix" in definition

    def can_add(key: str, entry: Any) -> bool:
        """Tell whether a dvc.yaml stage's list `key` lacks this entry, and DVC would accept it there."""
        path = _path(entry)
        if key in OUTPUT_LISTS:
            # DVC allows an output in only one stage, and not inside another output.
            taken = any(path.is_relative_to(other) or other.is_relative_to(path) for other in written)
            return not repeated and not taken
        if "${" in str(path):
            return False  # Every release has had these, so a user who lacks one has replaced it.
        if key == "deps" and path in our_outputs and path not in written:
            return False  # The user's earlier stage writes it somewhere else.
        return all(path != _path(listed) for stage in copies for listed in stage.get(key) or [])

    for key in ("params", "deps", *OUTPUT_LISTS):
        additions = [entry for entry in ours.get(key, []) if can_add(key, entry)]
        if additions:
            _own_list(pipeline, body, key).extend(additions)
    if str(OBSOLETE_SCRIPT) in (body.get("deps") or []):
        _own_list(pipeline, body, "deps").remove(str(OBSOLETE_SCRIPT))


def _own_list(pipeline: Any, stage: Stage, key: str) -> list[Any]:
    """Return a list of a dvc.yaml stage for editing, after copying it if a YAML anchor shares it."""
    entries = stage.get(key) or []
    if _count_uses(entries, pipeline) > 1:
        entries = list(entries)
    stage[key] = entries
    return entries


def _count_uses(wanted: object, tree: object) -> int:
    """Count the places in nested lists and mappings that hold the very object `wanted`."""
    if tree is wanted:
        return 1
    if isinstance(tree, dict):
        tree = list(tree.values())
    return sum(_count_uses(wanted, branch) for branch in tree) if isinstance(tree, list) else 0


def _expand(pipeline: Any) -> dict[str, Stage]:
    """Return the stages as DVC sees them: `${...}` is filled in, and a repeated stage is `NAME@ITEM`.

    DVC has no public function for this. Its resolver saves us from writing its template language again.
    It gets a stand-in for the repository, since opening a real one writes files.
    """
    repository: Any = SimpleNamespace(fs=localfs, config={})
    try:
        return DataResolver(repository, "", pipeline).resolve()["stages"]
    except DvcException as error:
        reason = " ".join(str(error).split())
        raise VectionError(f"DVC cannot read {PIPELINE}: {reason}. Repair it. Nothing was changed.") from None


def _outputs(stage: Stage) -> list[PurePosixPath]:
    """List the paths that a stage writes, including its metrics and plots."""
    folder = PurePosixPath(stage.get("wdir", "."))
    return [folder / _path(entry) for key in OUTPUT_LISTS for entry in stage.get(key) or []]


def _path(entry: Any) -> PurePosixPath:
    """Return the path in a list entry, which is either the path itself or `{path: options}`."""
    return PurePosixPath(str(next(iter(entry)) if isinstance(entry, dict) else entry))
