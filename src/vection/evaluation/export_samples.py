"""The samples that the evaluate stage saves for the export stage, which does not read any dataset."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from vection.core.tasks import TASKS, Arrays
from vection.formats.files import require
from vection.runtime.rescaling import fit_within, resize_inputs

if TYPE_CHECKING:  # It needs pandas, which the export stage does without.
    from vection.data.manifest import Manifest

CHECK_FILE = "frames.npz"
"""The evaluation samples, with their truth, on which each exported file is checked."""
CALIBRATION_FILE = "calibration.npz"
"""The inputs of some training samples, on which the int8 formats measure the range of each activation."""
CALIBRATION_SAMPLES = 8
"""How many samples are calibrated on. Each gives thousands of values of every activation."""
MAX_SIDE = 1280
"""Larger frames are shrunk to this many pixels for calibrating and checking, to bound the memory."""
_DENSE_CHECK_SAMPLES = 4
"""How many samples an export's error is measured on, if the model gives an answer for every pixel."""
_SCALAR_CHECK_SAMPLES = 32
"""The same for a model that gives one answer for a sample, whose error on a few would be mostly chance."""


def check_count(task: str) -> int:
    """Return the number of samples on which an export's error should be measured."""
    is_dense = any(port.shape for port in TASKS[task].outputs.values())
    return _DENSE_CHECK_SAMPLES if is_dense else _SCALAR_CHECK_SAMPLES


def inputs_within_limit(task: str, sample: Arrays) -> Arrays:
    """Return a sample's inputs, with any image that is larger than `MAX_SIDE` shrunk to it."""
    return resize_inputs(task, sample, fit_within(sample[TASKS[task].frames[0]], MAX_SIDE))


def save_export_samples(scored: "Manifest", train: "Manifest", folder: Path) -> None:
    """Save some of the `scored` samples to check exports on, and other training samples to calibrate on."""
    checked = scored.spread(check_count(scored.task))
    _write(folder / CHECK_FILE, map(checked.load, range(len(checked))))
    others = train.select(~train.table["id"].isin(checked.table["id"]).to_numpy())
    chosen = others.spread(CALIBRATION_SAMPLES)
    loaded = (chosen.load(index, labels=False) for index in range(len(chosen)))
    _write(folder / CALIBRATION_FILE, (inputs_within_limit(train.task, sample) for sample in loaded))


def _write(path: Path, samples: Iterable[Arrays]) -> None:
    """Write samples as a NumPy archive, with keys such as `0/frame1`."""
    arrays = {f"{i}/{name}": values for i, sample in enumerate(samples) for name, values in sample.items()}
    np.savez_compressed(path, allow_pickle=False, **arrays)


def read_samples(path: Path) -> list[Arrays]:
    """Read one of the two archives of samples."""
    samples: dict[str, Arrays] = defaultdict(dict)
    with np.load(require(path), allow_pickle=False) as archive:
        for key in archive:
            index, name = key.split("/")
            samples[index][name] = archive[key]
    return list(samples.values())
