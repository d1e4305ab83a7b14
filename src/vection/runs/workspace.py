"""The folder in which a run trains.

DVC deletes a stage's outputs before running it, so an interrupted run would lose them. Training
therefore happens in `work/<hash>`, where the hash covers everything that decides the weights, and
the results are copied out at the end. The same run finds its folder again; any other run does not.
"""

import hashlib
import json
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from vection import paths
from vection.console import VectionError, some
from vection.formats.files import digest, read_json, subfolders, write_json
from vection.params.schema import Params
from vection.runs.checkpoints import snapshots

DECISIVE = {
    **dict.fromkeys(
        ("task", "base_lr", "batch_size", "iterations", "seed", "init_from", "resume_from"), True
    ),
    **dict.fromkeys(("augment", "model", "loss", "optimizer", "schedule"), True),
    "runtime": {"precision"},
}
"""The settings that decide the weights. Frequencies, retention and the device do not."""
LOCK_WAIT = 45
"""Seconds for an earlier trainer, whose `dvc` was killed, to save and go."""


def work_root() -> Path:
    """Under `dvc exp run --temp`, DVC_ROOT is the real project and not its throwaway copy."""
    return Path(os.environ.get("DVC_ROOT", ".")) / "work"


def identify(params: Params, start: Path | None) -> dict[str, Any]:
    """What makes this run the run it is. Call it once the task's code has been imported."""
    files = {name: module.__file__ for name, module in sys.modules.items() if name.startswith("vection.")}
    code = {name: digest(Path(file)) for name, file in files.items() if file}
    return _flatten(params.model_dump(mode="json", include=DECISIVE)) | {  # type: ignore[arg-type]
        "the data": digest(paths.PREPARED / "train.csv") + digest(paths.PREPARED / "validation.csv"),
        "the code": _hash(code | {name: version(name) for name in ("tensorflow", "keras")}),
        "the starting weights": digest(start) if start else None,
    }


@contextmanager
def claim(identity: dict[str, Any]) -> Iterator[Path]:
    """The run's folder, locked. It is removed when the block succeeds, and kept when it fails."""
    folder = work_root() / _hash(identity)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = _lock(folder).acquire(timeout=LOCK_WAIT)
    except Timeout:
        raise VectionError(
            f"another process is training this same run in {folder}. Wait for it, or stop it."
        ) from None
    with lock:
        write_json(folder / "run.json", identity)
        try:
            yield folder
        except BaseException:
            if not snapshots(folder / "checkpoints"):
                shutil.rmtree(folder)
            raise
        shutil.rmtree(folder)


def unfinished() -> list[Path]:
    """Folders of runs that are going or were stopped, the most recently saved first."""
    saved = [folder for folder in subfolders(work_root()) if snapshots(folder / "checkpoints")]
    return sorted(saved, key=lambda folder: -(folder / "checkpoints").stat().st_mtime)


def is_running(folder: Path) -> bool:
    try:
        with _lock(folder).acquire(timeout=0):
            return False
    except Timeout:
        return True


def why_afresh(identity: dict[str, Any]) -> str:
    """Why there is nothing to resume, given that this run has no snapshot yet."""
    stopped = [folder for folder in unfinished() if (folder / "run.json").exists() and not is_running(folder)]
    if not stopped:
        return "there is no unfinished run"
    before = read_json(stopped[0] / "run.json")
    changes = [
        key if key.startswith("the ") else f"{key} ({before.get(key)} → {identity.get(key)})"
        for key in before | identity
        if before.get(key) != identity.get(key)
    ]
    return (
        f"{some(changes)} changed since the unfinished run in work/{stopped[0].name}, which is left as it is"
    )


def _lock(folder: Path) -> FileLock:
    return FileLock(folder / "lock")


def _hash(values: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:12]


def _flatten(values: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in values.items():
        flat |= _flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
    return flat
