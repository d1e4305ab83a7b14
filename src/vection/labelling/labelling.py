"""Labelling each sample once.

DVC deletes `data/prepared` before it runs the stage. So labels are made in `work/labels`, each named by all
that decides it, and copied from there. A run that was stopped, or that changed another key of `data`, finds
them again.
"""

import hashlib
import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pandas as pd
from filelock import FileLock, Timeout

from vection.checkpoints.archive import Checkpoint, named_checkpoint, read_checkpoint
from vection.core import paths
from vection.core.console import VectionError, say, track, warn
from vection.core.paths import work_root
from vection.core.tasks import TASKS
from vection.data import model_labels
from vection.data.manifest import Manifest
from vection.formats.files import digest
from vection.labelling import flow, sceneflow
from vection.labelling.choosing import choose_lessons
from vection.params import own_code
from vection.params.schema import Params

VERSION = 1
"""Raise it when the same teacher would write other labels or another trust."""
TRUST = {"flow": flow.trust, "sceneflow": sceneflow.trust}
"""For each of a task's outputs, [height, width]: how much each label of a sample should weigh, 0 to 1."""


def with_model_labels(samples: Manifest, params: Params) -> Manifest:
    """`samples`, with `data.teacher`'s labels where they have no truth. Those are stored in its folder."""
    name = params.data.teacher
    if name is None:
        return samples
    if params.task not in TRUST:
        raise VectionError(f"{paths.PARAMS}: data.teacher cannot label {params.task} data. Set it to null.")
    path = named_checkpoint("data.teacher", name)
    samples = choose_lessons(samples, params.data)
    table = samples.table
    lessons = table.index[~table["labelled"]]
    if lessons.empty:
        warn(f"every sample in {params.data.path} has its truth, so data.teacher has nothing to label")
        return samples

    checkpoint = read_checkpoint(path)
    teacher = _describe(name, checkpoint, path)
    basis: list[object] = [
        VERSION,
        params.task,
        teacher["digest"],
        params.data.labelling.max_side,
        _own_files(checkpoint),
    ]
    names = {index: _file_name(basis, samples, index) for index in lessons}
    with _store() as store:
        missing = {file: index for index, file in names.items() if not (store / file).exists()}
        done = len(set(names.values())) - len(missing)
        say(f"Labelling {len(lessons):,} samples with {name}" + f"; {done:,} are done already" * bool(done))
        if missing:
            _label(
                samples, {store / file: index for file, index in missing.items()}, params, checkpoint, path
            )
        (samples.folder / "labels").mkdir(parents=True, exist_ok=True)
        for file in names.values():
            shutil.copyfile(store / file, samples.folder / "labels" / file)
        for unused in {*store.glob("*.npz")} - {store / file for file in names.values()}:
            unused.unlink()

    cells = pd.Series(
        {index: samples.cell(samples.folder / "labels" / file) for index, file in names.items()}
    )
    table = table.assign(
        **{model_labels.COLUMN: cells, "labelled": table["labelled"] | table.index.isin(lessons)}
    )
    return replace(samples, table=table, teacher=teacher)


def _label(
    samples: Manifest, wanted: dict[Path, int], params: Params, teacher: Checkpoint, path: Path
) -> None:
    from vection.labelling.network import open_teacher  # TensorFlow starts only if there is work for it.

    predict, trust = open_teacher(params, teacher, path), TRUST[params.task]
    for file, index in track(wanted.items(), "Labelling", len(wanted)):
        sample = samples.load(index)
        labels = predict(sample)
        model_labels.write(file, labels, trust(sample, labels))


def _describe(name: str, checkpoint: Checkpoint, path: Path) -> dict[str, str]:
    """For the student's card. An imported teacher's origin and terms go with it."""
    about = {
        "name": name.removeprefix("models/"),
        "model": checkpoint.params["model"]["name"],
        "digest": digest(path),
    }
    return (checkpoint.history.source or {}) | about


def _own_files(checkpoint: Checkpoint) -> list[str]:
    """Digests of a teacher's code, if it is the user's own, which may change what its weights do."""
    name = checkpoint.params["model"]["name"]
    return [digest(file) for file in own_code.files_behind(name)] if own_code.is_own(name) else []


def _file_name(basis: list[object], samples: Manifest, index: int) -> str:
    row = samples.row(index)
    frames = [digest(row[name]) for name in TASKS[samples.task].frames]
    return hashlib.sha256(json.dumps([*basis, *frames]).encode()).hexdigest()[:16] + ".npz"


@contextmanager
def _store() -> Iterator[Path]:
    """Locked, so that experiments that run side by side label once, and do not clear each other's files."""
    folder = work_root() / "labels"
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / "lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        say(f"Waiting for another process that is labelling in {folder}")
        lock.acquire()
    try:
        yield folder
    finally:
        lock.release()
