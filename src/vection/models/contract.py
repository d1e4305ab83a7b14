"""Checks on a user's own network or loss, made early enough to give a clear error."""

import inspect
from typing import Any

import tensorflow as tf

from vection.core.console import VectionError
from vection.models.loss import Loss, Terms
from vection.models.network import Network

RESERVED = ("loss", "step", "learningRate", "regularisation")
"""Columns of the training curves, which a loss may not use as the name of a term."""
_OPTIONAL = ("supervised",)
"""Methods that a network need not write, because its base class has a default."""


def takes_training(method: object) -> bool:
    """Return whether `method` is a function or method with an argument called `training`."""
    return inspect.isroutine(method) and "training" in inspect.signature(method).parameters


def check_methods(network: type[Network], base: type[Network]) -> None:
    """Raise an error unless `network` defines every method that its task's `base` class leaves to it.

    Those are `create_layers`, and the methods of `base` that take `training`, with the same arguments.
    """
    if network.create_layers is Network.create_layers:
        raise VectionError(f"{network.__name__} needs the method create_layers(self).")
    for name, declared in vars(base).items():
        if not takes_training(declared):
            continue
        *inputs, _ = inspect.signature(declared).parameters
        written = getattr(network, name)
        missing = written is declared and name not in _OPTIONAL
        if missing or not _accepts(written, *inputs, training=False):
            raise VectionError(
                f"{network.__name__} needs the method {name}({', '.join(inputs)}, training=False), "
                f"with those arguments."
            )


def check_estimates(network: Network, estimates: object, batch: int, channels: int) -> None:
    """Raise an error unless `network.estimates` returned a list of float tensors of the right shape.

    Args:
        network: it has been called, so it must also have weights by now.
        estimates: what its method of that name returned.
        batch: the number of examples that it was given.
        channels: how many each estimate must have.
    """

    def is_estimate(x: Any) -> bool:
        shape = [batch, None, None, channels]
        return tf.is_tensor(x) and x.dtype.is_floating and x.shape.is_compatible_with(shape)

    listed = estimates if isinstance(estimates, list | tuple) else []
    if not listed or not all(map(is_estimate, listed)):
        raise VectionError(
            f"{type(network).__name__}.estimates must return a list of float tensors, each "
            f"[batch, height, width, {channels}]. For a batch of {batch}, it returned "
            f"{_describe(estimates)}."
        )
    check_weights(network)


def check_weights(network: Network) -> None:
    """Raise an error if `network`, which has been called, has no weights to train."""
    if not network.trainable_weights:
        raise VectionError(
            f"{type(network).__name__} has no weights to train. Make its layers in create_layers, "
            f"as attributes of self, and use them when it predicts."
        )


def check_call(loss: Loss) -> None:
    """Raise an error unless `loss` defines `__call__(self, network, batch, step)`."""
    if type(loss).__call__ is Loss.__call__ or not _accepts(loss, "network", "batch", "step"):
        raise VectionError(f"{type(loss).__name__} needs the method __call__(self, network, batch, step).")


def as_terms(loss: Loss, returned: Any, batch: int) -> Terms:
    """Check what a loss returned, and convert it to named float32 terms of the shape [batch].

    A scalar is taken to be the mean over this device's examples, and so counts once for each. A bare tensor,
    or a single term called `loss`, is named `error`.
    """
    named = returned if isinstance(returned, dict) else {"loss": returned}
    if not named or not all(isinstance(name, str) and _is_term(x, batch) for name, x in named.items()):
        raise VectionError(
            f"{type(loss).__name__} must return a dictionary of named tensors with one value per example, "
            f"[{batch}]. It returned {_describe(returned)}."
        )
    if list(named) == ["loss"]:
        named = {"error": named["loss"]}
    for name in named:
        if name in RESERVED:
            raise VectionError(
                f'{type(loss).__name__} returned a term called "{name}", which the curves use already. '
                "Rename it; or, if it is the total, leave it out, since the terms are added up."
            )
    return {name: tf.broadcast_to(tf.cast(x, tf.float32), [batch]) for name, x in named.items()}


def _is_term(value: Any, batch: int) -> bool:
    """Return whether `value` is a number, a scalar tensor, or a tensor with one value per example."""
    if not tf.is_tensor(value):
        return isinstance(value, int | float)
    return value.shape.is_compatible_with([]) or value.shape.is_compatible_with([batch])


def _accepts(function: Any, *arguments: object, **keywords: object) -> bool:
    """Return whether the signature of `function` allows these arguments, without calling it."""
    try:
        inspect.signature(function).bind(*arguments, **keywords)
    except TypeError:
        return False
    return True


def _describe(value: Any) -> str:
    """Describe the type and shape of `value`, and of anything in it, for an error message."""
    if tf.is_tensor(value):
        return f"a {value.dtype.name} tensor of shape {list(value.shape)}"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{name!r}: {_describe(part)}" for name, part in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_describe, value)) + "]"
    return "None" if value is None else f"a {type(value).__name__}"
