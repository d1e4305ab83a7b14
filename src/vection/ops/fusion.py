"""XLA for the memory-bound operations only.

On a CPU, convolutions are faster in oneDNN than in XLA, while cost volumes and warps are up to
ten times faster in XLA. Exports must hold no XLA at all, so it is on only inside `fusing()`.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import ParamSpec, TypeVar

import tensorflow as tf

P = ParamSpec("P")
R = TypeVar("R")

_enabled = ContextVar("fusing", default=False)


@contextmanager
def fusing() -> Iterator[None]:
    """Compile every `fused` function that is traced in this block."""
    token = _enabled.set(True)
    try:
        yield
    finally:
        _enabled.reset(token)


def is_fusing() -> bool:
    """Whether what is being traced is a training step, which only TensorFlow will run."""
    return _enabled.get()


def reused(function: Callable[P, R]) -> Callable[P, R]:
    """Mark a function of tensors that graphs call often, so that it is traced once for each shape.

    It must not use variables.
    """
    traced: Callable[P, R] = tf.function(function, autograph=False)

    @wraps(function)
    def choose(*args: P.args, **kwargs: P.kwargs) -> R:
        # Training would trace each function's gradient too, and gain nothing.
        return (traced if tf.inside_function() and not _enabled.get() else function)(*args, **kwargs)

    return choose


def fused(function: Callable[P, R]) -> Callable[P, R]:
    """As `reused`, for a function that is worth compiling too."""
    compiled: Callable[P, R] = tf.function(function, jit_compile=True, autograph=False)
    plain = reused(function)

    @wraps(function)
    def choose(*args: P.args, **kwargs: P.kwargs) -> R:
        return (compiled if _enabled.get() else plain)(*args, **kwargs)

    return choose
