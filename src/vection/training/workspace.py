"""The folder in which a run trains.

DVC deletes a stage's outputs before running it, so an interrupted run would lose them. Training
therefore happens in `work/<hash>`, where the hash covers everything that decides the weights, and
the results are copied out at the end. The same run finds its folder again; any other run does not.
"""

import hashlib
import json
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from vection.checkpoints.archive import checkpoints_in
from vection.core.console import VectionError, say, some, warn
from vection.core.paths import work_root
from vection.formats.files import read_json, subfolders, write_json

LOCK_WAIT = 45
"""Seconds for an earlier trainer, whose `dvc` was killed, to save and go."""
_DISCARDED = ".finished-"


@contextmanager
def claim(identity: dict[str, Any]) -> Iterator[Path]:
    """The run's folder, locked. It is removed when the block succeeds, and kept when it fails."""
    folder = work_root() / _hash(identity)
    lock = _wait_for(folder)
    try:
        write_json(folder / "run.json", identity)
        yield folder
    except BaseException:
        if not checkpoints_in(folder / "checkpoints"):
            _discard(folder)
        raise
    else:
        _discard(folder)
    finally:
        lock.release()
        for discarded in work_root().glob(f"{_DISCARDED}*"):  # Also any that an earlier run had to leave.
            shutil.rmtree(discarded, ignore_errors=True)


def _wait_for(folder: Path) -> FileLock:
    """Lock the folder. The run that holds it may take it away at any moment, lock file and all."""
    deadline = time.monotonic() + LOCK_WAIT
    for attempt in count():
        with suppress(Timeout, FileNotFoundError):
            folder.mkdir(parents=True, exist_ok=True)
            lock = _lock(folder)
            lock.acquire(timeout=0)
            if Path(lock.lock_file).exists():
                return lock
            lock.release()
        if time.monotonic() > deadline:
            break
        if not attempt:
            say(f"Waiting for another process that is training this same run in {folder}")
        time.sleep(0.1)
    raise VectionError(f"another process is training this same run in {folder}. Wait for it, or stop it.")


def _discard(folder: Path) -> None:
    """Move the folder aside, to be deleted once its lock is closed: NFS deletes no open file."""
    try:
        folder.rename(folder.with_name(_DISCARDED + uuid.uuid4().hex))
    except OSError as error:
        warn(f"{folder} is no longer needed, but could not be removed: {error.strerror}")


def unfinished() -> list[Path]:
    """Folders of runs that are going or were stopped, the most recently saved first."""
    saved = [folder for folder in subfolders(work_root()) if checkpoints_in(folder / "checkpoints")]
    return sorted(saved, key=lambda folder: -(folder / "checkpoints").stat().st_mtime)


def is_running(folder: Path) -> bool:
    try:
        with _lock(folder).acquire(timeout=0):
            return False
    except Timeout:
        return True
    except FileNotFoundError:  # It has just finished.
        return False


def why_afresh(identity: dict[str, Any]) -> str:
    """Why there is nothing to resume, given that this run has no checkpoint yet."""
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
