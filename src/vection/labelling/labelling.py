"""Running the teacher on each unlabelled sample, with a cache so that none is labelled twice.

DVC deletes `data/prepared` before it runs the stage. So labels are made in `work/labels`, and copied from
there. Each file is named by a hash of everything that decides its content, so a run that was stopped, or that
changed some other key of `data`, finds it again.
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
from vection.labelling.choosing import choose_samples_to_label
from vection.params import own_code
from vection.params.schema import Params

VERSION = 1
"""Part of the cache's key. Raise it when the same teacher would write other labels or other weights."""
TRUST = {"flow": flow.trust, "sceneflow": sceneflow.trust}
"""For each task, the function that gives each label of a sample its weight in training, from 0 to 1."""


def with_model_labels(samples: Manifest, params: Params) -> Manifest:
    """Pseudo-label the samples that have no ground truth with the model `data.teacher`, if one is set.

    Returns:
        The manifest, with only the unlabelled samples that were chosen, each of which now names a file of
        labels in the manifest's folder.
    """
    name = params.data.teacher
    if name is None:
        return samples
    if params.task not in TRUST:
        raise VectionError(f"{paths.PARAMS}: data.teacher cannot label {params.task} data. Set it to null.")
    path = named_checkpoint("data.teacher", name)
    samples = choose_samples_to_label(samples, params.data)
    table = samples.table
    unlabelled = table.index[~table["labelled"]]
    if unlabelled.empty:
        warn(f"every sample in {params.data.path} has its truth, so data.teacher has nothing to label")
        return samples

    checkpoint = read_checkpoint(path)
    teacher = _describe(name, checkpoint, path)
    max_side = params.data.labelling.max_side
    settings: list[object] = [VERSION, params.task, teacher["digest"], max_side, _own_files(checkpoint)]
    names = {index: _file_name(settings, samples, index) for index in unlabelled}
    with _locked_cache() as cache:
        missing = {file: index for index, file in names.items() if not (cache / file).exists()}
        done = len(set(names.values())) - len(missing)
        progress = f"; {done:,} are done already" if done else ""
        say(f"Labelling {len(unlabelled):,} samples with {name}{progress}")
        if missing:
            wanted = {cache / file: index for file, index in missing.items()}
            _label(samples, wanted, params, checkpoint, path)
        (samples.folder / "labels").mkdir(parents=True, exist_ok=True)
        for file in names.values():
            shutil.copyfile(cache / file, samples.folder / "labels" / file)
        for unused in {*cache.glob("*.npz")} - {cache / file for file in names.values()}:
            unused.unlink()

    cells = pd.Series(
        {index: samples.cell(samples.folder / "labels" / file) for index, file in names.items()}
    )
    table = table.assign(
        **{model_labels.COLUMN: cells, "labelled": table["labelled"] | table.index.isin(unlabelled)}
    )
    return replace(samples, table=table, teacher=teacher)


def _label(
    samples: Manifest, wanted: dict[Path, int], params: Params, teacher: Checkpoint, path: Path
) -> None:
    """Run the teacher model on samples, and save its labels. `wanted` maps each file to a sample's index."""
    from vection.labelling.network import open_teacher  # TensorFlow starts only if there is work for it.

    predict = open_teacher(params, teacher, path)
    trust = TRUST[params.task]
    for file, index in track(wanted.items(), "Labelling", len(wanted)):
        sample = samples.load(index)
        labels = predict(sample)
        model_labels.write(file, labels, trust(sample, labels))


def _describe(name: str, checkpoint: Checkpoint, path: Path) -> dict[str, str]:
    """Describe the teacher for the student's model card, with an imported teacher's origin and terms."""
    about = {
        "name": name.removeprefix("models/"),
        "model": checkpoint.params["model"]["name"],
        "digest": digest(path),
    }
    return (checkpoint.history.source or {}) | about


def _own_files(checkpoint: Checkpoint) -> list[str]:
    """Hash the source files of a teacher that is the user's own network, since they affect its labels."""
    name = checkpoint.params["model"]["name"]
    return [digest(file) for file in own_code.files_behind(name)] if own_code.is_own(name) else []


def _file_name(settings: list[object], samples: Manifest, index: int) -> str:
    """Name a sample's file of labels by a hash of the teacher's settings and of the sample's frames."""
    row = samples.row(index)
    frames = [digest(row[name]) for name in TASKS[samples.task].frames]
    return hashlib.sha256(json.dumps([*settings, *frames]).encode()).hexdigest()[:16] + ".npz"


@contextmanager
def _locked_cache() -> Iterator[Path]:
    """Lock the folder of cached labels and yield it, waiting if another process has it.

    Experiments that run side by side then label once, and do not delete each other's files.
    """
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
