"""Storing a teacher's labels for one sample, and turning them into training targets.

A sample holds them as `taught.flow`, and so on for the task's other outputs, so that no score can mistake
them for truth. Beside each is `trust.flow`, [height, width]: each label's weight in training, from 0 to 1.
"""

import math
import zipfile
from pathlib import Path

import cv2
import numpy as np

from vection.core.console import VectionError
from vection.core.tasks import TAUGHT, Arrays
from vection.formats.files import atomically, require

COLUMN = "modelLabels"
"""The column of a manifest that names a sample's file of labels."""
_TRUST = "trust."
_CELL_PX = 24  # Labels are kept or dropped in cells of about the area that a coarse estimate averages over.


def write(path: Path, labels: Arrays, trust: Arrays) -> None:
    """Save a teacher's labels for one sample, with their trust, as a NumPy archive.

    Labels are stored in half precision. That errs by at most 0.05%, which is far less than any teacher does.
    """
    arrays = {TAUGHT + name: labels[name].astype(np.float16) for name in trust}
    arrays |= {_TRUST + name: np.round(255 * values).astype(np.uint8) for name, values in trust.items()}
    with atomically(path) as draft, draft.open("wb") as file:
        np.savez(file, allow_pickle=False, **arrays)


def read(path: Path) -> Arrays:
    """Load a file that `write` saved, as the float32 arrays `taught.NAME` and `trust.NAME`."""
    try:
        with require(path).open("rb") as file, np.load(file, allow_pickle=False) as archive:
            arrays = {name: archive[name].astype(np.float32) for name in archive}
    except VectionError:
        raise
    except (ValueError, EOFError, zipfile.BadZipFile):
        raise VectionError(
            f"{path} is damaged. Delete work/labels, and run `dvc repro --force prepare`."
        ) from None
    return {name: values / 255 if name.startswith(_TRUST) else values for name, values in arrays.items()}


def as_targets(sample: Arrays, rng: np.random.Generator) -> Arrays:
    """Put a sample's model labels where the loss expects truth. A sample without any is returned as it is.

    Each label is kept with a chance equal to its trust, and is otherwise NaN. So every loss weighs the labels
    by their trust, a user's own loss too, and no label is lost for good. Whole cells share one random number,
    because a loss that shrinks its truth would fill scattered holes from their neighbours.
    """
    targets = {}
    for name in (key.removeprefix(TAUGHT) for key in sample if key.startswith(TAUGHT)):
        trust = sample[_TRUST + name] * sample.get("mask", 1)
        draws = rng.random([math.ceil(side / _CELL_PX) for side in trust.shape], np.float32)
        targets[name] = sample[TAUGHT + name].copy()
        targets[name][trust <= cv2.resize(draws, trust.shape[::-1], interpolation=cv2.INTER_NEAREST)] = np.nan
    return sample | targets
