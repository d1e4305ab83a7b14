"""Turning the errors of TensorFlow and other libraries into one-line messages."""

import re

import tensorflow as tf

from vection.core.console import VectionError


def is_out_of_memory(error: Exception) -> bool:
    """Tell whether an error means that memory ran out.

    The message is searched too, since oneDNN, CUDA and other runtimes have no error class for it.
    """
    return isinstance(error, tf.errors.ResourceExhaustedError | MemoryError) or bool(
        re.search("out.of.memory|bad_alloc|failed to allocate", str(error), re.IGNORECASE)
    )


def reason(error: Exception) -> str:
    """Pick the one line of a library's long error message that says what went wrong."""
    lines = [line for line in str(error).splitlines() if line.strip()]
    if lines and lines[0].startswith("Graph execution error"):
        # The cause stands between the Python stack that made the node, and a mention of the node.
        lines = [line for line in lines if line == line.lstrip()][-1:]
    return lines[0].strip()[:300] if lines else type(error).__name__


def batch_too_large() -> VectionError:
    """Create the exception that tells the user that a training batch does not fit in the device's memory."""
    return VectionError("the device ran out of memory. Lower batchSize or augment.crop.")


def diverged(what: str, step: int) -> VectionError:
    """Create the exception for a training run that diverged. `what` begins its message: "the loss is"."""
    return VectionError(
        f"{what} not finite at step {step}. Lower baseLR, or set optimizer.clip. "
        "The checkpoints before it are intact in work/; `vection keep NAME` keeps the last."
    )
