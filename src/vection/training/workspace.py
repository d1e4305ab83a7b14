"""The work folder in which a training run keeps its checkpoints and logs until it finishes.

DVC deletes a stage's outputs before running it, so an interrupted run would lose them. Training therefore
happens in `work/<hash>`, where the hash covers everything that decides the weights, and the results are
copied out at the end. The same run finds its folder again; any other run does not.

DVC records the stage only after the trainer has exited, and that can fail. So a finished run's folder stays
until its model is in `dvc.lock`. If the stage has to run again before then, it only copies the results out.
"""

import hashlib
import json
import os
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
from vection.core import paths
from vection.core.console import VectionError, say, some, warn
from vection.core.paths import work_root
from vection.formats.files import read_json, subfolders, write_json

LOCK_WAIT = 45
"""Seconds to wait for an earlier trainer, whose `dvc` was killed, to save and exit."""
_DISCARDED = ".finished-"
"""The prefix of a folder that is about to be deleted."""
_PUBLISHED = "published.json"
"""In a finished run's folder: the hash by which `dvc.lock` will name its model."""


@contextmanager
def claim(fingerprint: dict[str, Any]) -> Iterator[Path]:
    """Lock the work folder of the run with this fingerprint, and yield it.

    If the `with` block fails, the folder is kept for the run to resume from. If it succeeds, it must have
    published the model, and the folder is kept only until DVC has recorded that.
    """
    discard_recorded()
    folder = work_root() / _hash(fingerprint)
    lock = _wait_for(folder)
    try:
        write_json(folder / "run.json", fingerprint)
        yield folder
    except BaseException:
        if not checkpoints_in(folder / "checkpoints"):
            _discard(folder)
        raise
    else:
        if "DVC_STAGE" in os.environ:
            md5 = hashlib.md5(paths.MODEL.read_bytes(), usedforsecurity=False).hexdigest()
            write_json(folder / _PUBLISHED, md5)
        else:
            _discard(folder)
    finally:
        lock.release()
        _delete_discarded()


def discard_recorded() -> None:
    """Delete the folders of finished runs whose models DVC has recorded in `dvc.lock`."""
    recorded = paths.LOCK.read_text("utf-8") if paths.LOCK.is_file() else ""
    for marker in work_root().glob(f"[!.]*/{_PUBLISHED}"):
        with suppress(Timeout, OSError, VectionError):  # Another run is using it, or has just deleted it.
            if read_json(marker) in recorded:
                with _lock(marker.parent).acquire(timeout=0):
                    _discard(marker.parent)
    _delete_discarded()


def unfinished() -> list[Path]:
    """List the work folders of running and stopped runs, the most recently saved first."""
    saved = [folder for folder in subfolders(work_root()) if checkpoints_in(folder / "checkpoints")]
    return sorted(saved, key=lambda folder: -(folder / "checkpoints").stat().st_mtime)


def is_running(folder: Path) -> bool:
    """Tell whether a process is training in this folder."""
    try:
        with _lock(folder).acquire(timeout=0):
            return False
    except Timeout:
        return True
    except FileNotFoundError:  # It has just finished.
        return False


def why_afresh(fingerprint: dict[str, Any]) -> str:
    """Tell the user why this training run starts afresh, and does not resume the last stopped run."""
    stopped = [folder for folder in unfinished() if (folder / "run.json").exists() and not is_running(folder)]
    if not stopped:
        return "there is no unfinished run"
    before = read_json(stopped[0] / "run.json")
    changes = [
        key if key.startswith("the ") else f"{key} ({before.get(key)} → {fingerprint.get(key)})"
        for key in before | fingerprint
        if before.get(key) != fingerprint.get(key)
    ]
    return (
        f"{some(changes)} changed since the unfinished run in work/{stopped[0].name}, which is left as it is"
    )


def _wait_for(folder: Path) -> FileLock:
    """Lock a training run's work folder, waiting a while if another process holds it.

    That process may delete the folder meanwhile, together with its lock file.
    """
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
    """Rename a work folder that is no longer needed, to mark it for deletion.

    It can be deleted only once its lock file is closed, since NFS cannot delete an open file.
    """
    try:
        folder.rename(folder.with_name(_DISCARDED + uuid.uuid4().hex))
    except OSError as error:
        warn(f"{folder} is no longer needed, but could not be removed: {error.strerror}")


def _delete_discarded() -> None:
    """Delete the work folders that this or an earlier training run renamed for deletion."""
    for discarded in work_root().glob(f"{_DISCARDED}*"):
        shutil.rmtree(discarded, ignore_errors=True)


def _lock(folder: Path) -> FileLock:
    """Create the file lock that keeps two processes from training in the same work folder."""
    return FileLock(folder / "lock")


def _hash(fingerprint: dict[str, Any]) -> str:
    """Name a work folder after a run's fingerprint."""
    return hashlib.sha256(json.dumps(fingerprint, sort_keys=True).encode()).hexdigest()[:12]
