"""The train stage's outputs: writing them, and reading the model back."""

import shutil
import zipfile
from pathlib import Path

import pandas as pd

from vection.checkpoints.archive import Checkpoint, checkpoint_path, last_checkpoint, read_checkpoint
from vection.core import paths
from vection.core.console import VectionError
from vection.formats.files import atomically, fresh_folder, write_json, write_table
from vection.models.building import build_model, settled
from vection.models.network import Network
from vection.params.schema import Params
from vection.training.devices import use_for_inference


def publish(folder: Path, model: Network, step: int, total_seconds: float) -> None:
    """Copy a finished run from its work `folder` to where DVC expects it.

    Args:
        model: is given the weights of `step`, and saved.
        total_seconds: the time that the whole stage took, with starting and compiling.
    """
    for name, target in (("checkpoints", paths.CHECKPOINTS), ("logs", paths.LOGS)):
        with fresh_folder(target) as draft:
            shutil.copytree(folder / name, draft, ignore=shutil.ignore_patterns(".*"), dirs_exist_ok=True)
    last = last_checkpoint(paths.CHECKPOINTS)
    kept = last if step == last.step else read_checkpoint(checkpoint_path(paths.CHECKPOINTS, step))
    model.set_weights(list(kept.weights.values()))
    with atomically(paths.MODEL) as draft:
        model.save(draft)

    history = last.history
    for name, points, column in (
        ("curves", history.curves, "loss"),
        ("validation", history.validation, "error"),
    ):
        write_table(
            paths.METRICS / f"{name}.csv", pd.DataFrame(points, columns=None if points else ["step", column])
        )
    summary = {
        "steps": last.step,
        "parameters": model.count_params(),
        "seconds": round(history.seconds),
        "totalSeconds": round(total_seconds),
        "precision": last.precision,
    }
    if step != last.step:
        summary["modelStep"] = step
    if history.curves:
        summary["loss"] = round(history.curves[-1]["loss"], 4)
        summary["inputWait"] = round(history.waited / history.seconds, 4)
    write_json(
        paths.METRICS / "train.json", summary | ({"bestStep": history.best[0]} if history.best else {})
    )


def load_trained(params: Params) -> tuple[Params, Network, Checkpoint]:
    """Load the model that the train stage wrote, on the device that `runtime` chooses.

    Only weights are read from the model's file: nothing in it is run.

    Returns:
        `params` with the options that the model was trained with; the model; and its run's last checkpoint.
    """
    use_for_inference(params.runtime)
    last = last_checkpoint(paths.CHECKPOINTS)
    params = settled(params, last)
    model = build_model(params)
    try:
        model.load_weights(paths.MODEL)
    except (ValueError, OSError, KeyError, zipfile.BadZipFile):
        raise VectionError(
            f"{paths.MODEL} is missing, damaged, or not the model in params.yaml. "
            "Run `dvc checkout` or `dvc repro`."
        ) from None
    return params, model, last
