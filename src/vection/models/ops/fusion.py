"""How a training step uses XLA.

On a GPU, the whole step is one program. On a CPU, convolutions are faster in oneDNN than in XLA, while cost
volumes and warps are up to ten times faster in XLA, so only those islands are compiled. Exports must hold no
XLA at all, so either way holds only inside `fusing()`.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Literal, ParamSpec, TypeVar

import tensorflow as tf
from tensorflow import Tensor
from tensorflow.compiler.tf2xla.python import xla

P = ParamSpec("P")
R = TypeVar("R")
Compiling = Literal["nothing", "islands", "this island", "whole"]

_mode: ContextVar[Compiling] = ContextVar("compiling", default="nothing")
"""What XLA will compile of the graph that is being traced. It is `this island` while one is traced."""


def fusing(whole: bool = False) -> AbstractContextManager[None]:
    return _compiling("whole" if whole else "islands")


@contextmanager
def _compiling(what: Compiling) -> Iterator[None]:
    token = _mode.set(what)
    try:
        yield
    finally:
        _mode.reset(token)


def in_xla() -> bool:
    """Whether XLA will compile what is being traced."""
    return _mode.get() in ("this island", "whole")


def in_cpu_step() -> bool:
    """Whether what is being traced is part of a training step with islands, in one of them or not."""
    return _mode.get() in ("islands", "this island")


def opaque(x: Tensor) -> Tensor:
    """`x`, hidden from XLA's constant folding, which would write whole grids of it into the program."""
    return tf.stop_gradient(xla.optimization_barrier(x)[0]) if _mode.get() == "whole" else x


def reused(function: Callable[P, R]) -> Callable[P, R]:
    """Mark a function of tensors that graphs call often, so that it is traced once for each shape.

    It must not use variables. Training would trace its gradient too, and gain nothing. And within a compiled
    step, XLA would take a nested function's inputs for constants.
    """
    traced: Callable[P, R] = tf.function(function, autograph=False)

    @wraps(function)
    def choose(*args: P.args, **kwargs: P.kwargs) -> R:
        reusing = tf.inside_function() and _mode.get() == "nothing"
        return (traced if reusing else function)(*args, **kwargs)

    return choose


def fused(function: Callable[P, R]) -> Callable[P, R]:
    """As `reused`, for a function that is an island."""
    compiled: Callable[P, R] = tf.function(function, jit_compile=True, autograph=False)
    plain = reused(function)

    @wraps(function)
    def choose(*args: P.args, **kwargs: P.kwargs) -> R:
        if _mode.get() != "islands":
            return plain(*args, **kwargs)
        with _compiling("this island"):
            return compiled(*args, **kwargs)

    return choose
