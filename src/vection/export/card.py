"""Writing the model card: what an export takes and returns, how it was made, and how it scored."""

from collections.abc import Container, Mapping
from contextlib import suppress
from typing import Any

import vection
from vection.checkpoints.archive import Checkpoint
from vection.core.console import VectionError
from vection.core.tasks import TASKS, Figures, Port
from vection.models.building import settled
from vection.params.recipes import load_recipe, recipes
from vection.params.schema import Params
from vection.runtime.metadata import FORMAT_VERSION


def model_card(params: Params, metrics: Figures, checkpoint: Checkpoint) -> dict[str, Any]:
    """Describe an export: its inputs and outputs, the run that made it, and its figures.

    Args:
        metrics: the figures and verdicts of the model's evaluation; empty if it was never evaluated.
        checkpoint: any checkpoint of the run that made the exported weights.
    """
    provenance = checkpoint.history.provenance
    signature = TASKS[params.task]
    return {
        "formatVersion": FORMAT_VERSION,
        "vection": vection.__version__,
        "task": params.task,
        "model": params.model.name,
        "recipe": _recipe(params),
        "commit": provenance.get("commit"),
        "uncommitted": provenance.get("uncommitted"),
        "experiment": provenance.get("experiment"),
        "source": checkpoint.history.source,
        "teachers": checkpoint.history.teachers,
        "precision": checkpoint.precision if checkpoint.step else None,
        "inputs": _describe(signature.inputs),
        "outputs": _describe(signature.outputs),
        "fixedSize": _fixed_size(params, checkpoint),
        "params": params.model_dump(mode="json"),
        "metrics": metrics,
    }


def _fixed_size(params: Params, checkpoint: Checkpoint) -> list[int]:
    """Return the [height, width] of the fixed-size formats, resolving `export.size: auto`."""
    if params.export.size != "auto":
        return list(params.export.size)
    if not checkpoint.history.frame_size:
        raise VectionError(
            "export.size is auto, but this model has no record of its training frames' size. "
            "Set export.size to [height, width], or pass --size to `vection export`."
        )
    return checkpoint.history.frame_size


def _describe(ports: Mapping[str, Port]) -> dict[str, Any]:
    """Describe the type, shape and meaning of each input or output, as the card stores them."""
    return {
        name: {"dtype": p.dtype, "shape": ["batch", *p.shape], "meaning": p.meaning}
        for name, p in ports.items()
    }


def describe_outputs(task: str, given: Container[str]) -> dict[str, Any]:
    """Write the card's `outputs`, for a network whose outputs have the `given` names."""
    return _describe(TASKS[task].outputs_among(given))


def _recipe(params: Params) -> str | None:
    """Find the recipe whose settings equal `params`, if there is one."""
    for name in recipes():
        with suppress(VectionError):  # A half-written recipe is no reason not to export.
            recipe = load_recipe(name).params
            if recipe.model.name == params.model.name and settled(recipe) == params:
                return name
    return None
