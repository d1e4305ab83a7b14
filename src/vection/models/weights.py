"""Filling a model with a checkpoint's weights."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import keras
import numpy as np

from vection.checkpoints.archive import Checkpoint
from vection.checkpoints.migrations import named_weights
from vection.core.console import VectionError, say, some
from vection.models.network import Network


def assign(variables: Sequence[keras.Variable], values: Sequence[np.ndarray], mismatch: str) -> None:
    """Set variables to `values`. If any shape differs, set none and fail with the message `mismatch`."""
    if [tuple(variable.shape) for variable in variables] != [value.shape for value in values]:
        raise VectionError(mismatch)
    for variable, value in zip(variables, values, strict=True):
        variable.assign(value)


def load_weights(model: Network, checkpoint: Checkpoint, path: Path) -> None:
    """Set a model's weights from a checkpoint, by name. If any does not fit, set none and fail."""
    variables = model.named_weights()
    stored = named_weights(checkpoint.weights, checkpoint.version, variables)
    origin = f"{checkpoint.params['task']} model with model.name {checkpoint.params['model']['name']}"
    refusal = f"{path} does not fit the model in params.yaml. It holds a {origin}"
    if variables.keys() != stored.keys():
        raise VectionError(f"{refusal}, {_other_names(list(variables), checkpoint)}.")
    for name, variable in variables.items():
        if tuple(variable.shape) != stored[name].shape:
            raise VectionError(
                f"{refusal}, whose {name} has the shape {list(stored[name].shape)}, "
                f"not {list(variable.shape)}."
            )
    for name, variable in variables.items():
        variable.assign(stored[name])


def start_from(model: Network, checkpoint: Checkpoint, path: Path) -> dict[str, np.ndarray]:
    """Initialise a model from a checkpoint of the same network, or of one of the model's `parts`.

    Returns:
        The weights that it set, by their names in `model`.
    """
    name = checkpoint.params["model"]["name"]
    part = model.parts().get(name, model)
    if part is not model:
        say(f"{path.parent.name} is a {name} model, so only that part of the network starts from it")
    stored = checkpoint.weights
    copies = {
        key: stored[source] for key in part.named_weights() if (source := part.starts_as(key)) in stored
    }
    load_weights(part, replace(checkpoint, weights=copies | stored), path)
    loaded = {id(weight) for weight in part.weights}
    return {key: weight.numpy() for key, weight in model.named_weights().items() if id(weight) in loaded}


def freeze_all_but(model: Network, layers: list[str]) -> None:
    """Freeze every weight outside `layers`. If `layers` is empty, freeze nothing.

    Args:
        layers: the first parts of weights' names, such as `block.head`.
    """
    weights = model.named_weights()
    chosen = {layer: [name for name in weights if f"{name}.".startswith(f"{layer}.")] for layer in layers}
    if unknown := [layer for layer, names in chosen.items() if not names]:
        known = ", ".join(dict.fromkeys(name.partition(".")[0] for name in weights))
        raise VectionError(f'params.yaml: optimizer.only names "{unknown[0]}", but the model has: {known}')
    if not layers:
        return
    trained = {name for names in chosen.values() for name in names}
    for name in weights.keys() - trained:
        weights[name].trainable = False


def _other_names(names: list[str], checkpoint: Checkpoint) -> str:
    """Describe, as the end of an error message, how a checkpoint's weights differ from `names`."""
    options = f"and the options {json.dumps(checkpoint.options)}, " if checkpoint.options else ""
    if checkpoint.version == 1:
        return f"{options}which has {len(checkpoint.weights)} weights, not {len(names)}"
    if missing := [name for name in names if name not in checkpoint.weights]:
        return f"{options}which lacks the weights {some(missing)}"
    return f"{options}which also has the weights {some([n for n in checkpoint.weights if n not in names])}"
