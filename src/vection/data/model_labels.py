"""A teacher's labels for one sample. They are never called truth, so no score mistakes them for it.

A sample holds them as `taught.flow`, and so on for the task's other outputs. Beside each is `trust.flow`,
[height, width]: how much each label weighs in training, from 0 to 1.
"""

import zipfile
from pathlib import Path

import cv2
import numpy as np

from vection.core.console import VectionError
from vection.core.tasks import TAUGHT, Arrays
from vection.formats.files import atomically, require

COLUMN = "modelLabels"
"""Of a manifest. It names the file."""
_TRUST = "trust."
_CELL = 24  # Pixels. About what a network's coarse estimates average over.


def write(path: Path, labels: Arrays, trust: Arrays) -> None:
    """Half precision errs by at most 0.05% of a label, which is far less than any teacher does."""
    arrays = {TAUGHT + name: labels[name].astype(np.float16) for name in trust}
    arrays |= {_TRUST + name: np.round(255 * values).astype(np.uint8) for name, values in trust.items()}
    with atomically(path) as draft, draft.open("wb") as file:
        np.savez(file, allow_pickle=False, **arrays)


def read(path: Path) -> Arrays:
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
    """The sample, with its model labels in the truth's place. One that has none is returned as it is.

    Each label is shown with the chance of its trust, and is otherwise unknown (NaN). So every loss weighs
    them, a user's own too, and none is lost for good. Whole cells share a draw, because a loss that shrinks
    its truth would fill scattered holes from their neighbours.
    """
    targets = {}
    for name in (key.removeprefix(TAUGHT) for key in sample if key.startswith(TAUGHT)):
        trust = sample[_TRUST + name] * sample.get("mask", 1)
        draws = rng.random([-(-side // _CELL) for side in trust.shape], np.float32)
        targets[name] = sample[TAUGHT + name].copy()
        targets[name][trust <= cv2.resize(draws, trust.shape[::-1], interpolation=cv2.INTER_NEAREST)] = np.nan
    return sample | targets
