"""Reading and writing checkpoints: files that each hold the whole state of a run.

A checkpoint is a NumPy archive, and never a pickle.
"""

import hashlib
import json
import os
import zipfile
import zlib
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from vection.checkpoints.migrations import migrate_checkpoint
from vection.core import paths
from vection.core.console import VectionError
from vection.formats.files import atomically, check_version, files, require, subfolders

FORMAT_VERSION = 2
_PRETRAINED = {name: name for name in ("kestrel", "scout", "pwcnet", "flownets", "dwarf")} | {
    "ranger": "scout"
}
"""For each `model.name`, the folder of the weights that `pretrained` means. Any other gets Compact's."""


@dataclass
class History:
    """A run's curves, timing and origin so far.

    They are stored with the weights, so a resumed run's curves have no gap or repeat.

    Attributes:
        pending: the loss terms of each step since the last point of `curves`.
        best: the step with the lowest validation error, and that error.
        seconds: the time spent training.
        waited: the part of `seconds` that was spent waiting for input.
        source: where the weights came from, if they or those they started from were imported.
        teachers: the models whose labels taught these weights, in this or an earlier run.
        frame_size: the height and width of the first training sample.
        provenance: the `commit`, `uncommitted` files and DVC `experiment` of the run that made the weights.
    """

    curves: list[dict[str, float]] = field(default_factory=list)
    validation: list[dict[str, float]] = field(default_factory=list)
    pending: list[dict[str, float]] = field(default_factory=list)
    best: tuple[int, float] | None = None
    seconds: float = 0
    waited: float = 0
    source: dict[str, str] | None = None
    teachers: list[dict[str, str]] = field(default_factory=list)
    frame_size: list[int] | None = None
    provenance: dict[str, Any] = field(default_factory=dict)


@dataclass
class Checkpoint:
    """The state of a run after `step` updates: its weights, its optimiser and its history.

    Attributes:
        params: the run's params.yaml, with defaults filled in.
        weights: by name, in the model's order. Format 1 had no names, so its keys are 0, 1, 2...
        state: what only training needs: dropout's seeds and the optimiser's variables.
        seen: keys of the images that these weights were trained on, in this or an earlier run.
        options: the model's options. Any that are absent have their defaults.
        precision: what the run computed in, where that is known.
        mean_weights: the mean so far, while a run averages its weights. It becomes `weights` at the end.
    """

    step: int
    params: dict[str, Any]
    history: History
    weights: dict[str, np.ndarray]
    state: list[np.ndarray]
    seen: np.ndarray
    options: dict[str, Any]
    precision: str | None = None
    version: int = FORMAT_VERSION
    mean_weights: dict[str, np.ndarray] = field(default_factory=dict)


def write_checkpoint(path: Path, checkpoint: Checkpoint) -> None:
    """Write a checkpoint atomically, so that a crash never leaves half a file."""
    about = {"formatVersion": checkpoint.version, "step": checkpoint.step, "params": checkpoint.params}
    about |= {"options": checkpoint.options, "precision": checkpoint.precision}
    about["history"] = asdict(checkpoint.history)
    arrays: dict[str, Any] = {"about": json.dumps(about).encode(), "seen": checkpoint.seen}
    arrays |= {f"weights/{name}": values for name, values in checkpoint.weights.items()}
    arrays |= {f"mean/{name}": values for name, values in checkpoint.mean_weights.items()}
    arrays |= {f"state/{i}": values for i, values in enumerate(checkpoint.state)}
    with atomically(path) as draft, draft.open("wb") as file:
        np.savez(file, **arrays)
        file.flush()
        os.fsync(file.fileno())  # The name must not appear before the bytes, if the power fails.


def read_checkpoint(path: Path) -> Checkpoint:
    """Read a checkpoint of this or any earlier format, without running any code from it."""
    try:
        with require(path).open("rb") as file, np.load(file, allow_pickle=False) as archive:
            about = json.loads(archive["about"].item())
            check_version(path, about["formatVersion"], FORMAT_VERSION)
            weights, state, mean_weights = (
                {name.removeprefix(part): archive[name] for name in archive if name.startswith(part)}
                for part in ("weights/", "state/", "mean/")
            )
            migrate_checkpoint(about)
            return Checkpoint(
                about["step"],
                about["params"],
                History(**about["history"]),
                weights,
                list(state.values()),
                archive["seen"],
                about["options"],
                about["precision"],
                about["formatVersion"],
                mean_weights,
            )
    except VectionError:
        raise
    except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, zlib.error):
        raise VectionError(
            f"{path} is damaged, or not a checkpoint. `dvc checkout` restores versioned ones."
        ) from None


def weights_digest(weights: Iterable[np.ndarray]) -> str:
    """Hash a model's weights, in its own order. An evaluation records this to identify its model."""
    digest = hashlib.sha256()
    for values in weights:
        digest.update(np.ascontiguousarray(values).data)
    return digest.hexdigest()[:16]


def checkpoint_path(folder: Path, step: int) -> Path:
    """Return the path of the checkpoint of `step` in a run's checkpoint folder."""
    return folder / f"step-{step:08}.npz"


def checkpoints_in(folder: Path) -> dict[int, Path]:
    """List the checkpoint files in a folder by their step, earliest first."""
    return {int(path.stem[5:]): path for path in files(folder, {".npz"}) if path.stem[5:].isdigit()}


def last_checkpoint(folder: Path) -> Checkpoint:
    """Read the checkpoint with the highest step in a folder."""
    if not (saved := checkpoints_in(folder)):
        raise VectionError(f"{folder} holds no checkpoint. Run `dvc checkout` or `dvc repro`.")
    return read_checkpoint(saved[max(saved)])


def prune(folder: Path, keep: int | str, history: History) -> None:
    """Remove all but the first checkpoint, the best, and the `keep` latest."""
    if isinstance(keep, int):
        for step, path in list(checkpoints_in(folder).items())[1:-keep]:
            if not history.best or step != history.best[0]:
                path.unlink()


def named_checkpoint(key: str | None, name: str, network: str = "kestrel") -> Path:
    """Find the checkpoint file of a model by its name: `pretrained`, or a folder in `models/`.

    Args:
        key: where in params.yaml the name stands, if it does.
        network: the `model.name` that it is for, which decides whose weights `pretrained` means.
    """
    if name == "pretrained":
        folder = paths.PRETRAINED / _PRETRAINED.get(network, "compact")
    else:
        folder = paths.MODELS / name.removeprefix("models/")
    path = folder / paths.KEPT_CHECKPOINT
    if not path.is_file():
        known = ", ".join(["pretrained", *(kept.name for kept in subfolders(paths.MODELS))])
        where = f"{paths.PARAMS}: {key}: " if key else ""
        way = how_to_make(name) or "Make one with `vection keep` or `vection import`"
        raise VectionError(
            f'{where}there is no model "{name}"; there are: {known}. {way}, or fetch it with `dvc pull`.'
        )
    return path


def how_to_make(name: str) -> str | None:
    """Suggest the commands that train a missing model, if a recipe has the same name."""
    is_recipe = any((root / "recipes" / f"{name}.yaml").is_file() for root in (paths.TEMPLATE, Path()))
    if is_recipe and not (paths.MODELS / name / paths.KEPT_CHECKPOINT).is_file():
        return f"Run that recipe first, with `vection use {name} && dvc repro && vection keep {name}`"
    return None
