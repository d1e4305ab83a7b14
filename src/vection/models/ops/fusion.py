"""Choosing which parts of a training step XLA compiles.

On a GPU, the whole step is one XLA program. On a CPU, convolutions are faster in oneDNN than in XLA, while
cost volumes and warps are up to ten times faster in XLA. So only the functions marked `@fused` are compiled
there, each as a subgraph. Exports must hold no XLA at all, so nothing is compiled outside `fusing()`.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from enum import Enum, auto
from functools import cache, wraps
from typing import ParamSpec, TypeVar

import tensorflow as tf
from tensorflow import Tensor

P = ParamSpec("P")
R = TypeVar("R")


class _Tracing(Enum):
    """The kind of graph that is being traced, which decides what XLA will compile of it."""

    PLAIN = auto()
    """A prediction or an export. Nothing is compiled."""
    CPU_STEP = auto()
    """A training step in which only `@fused` functions are compiled, at a point outside them."""
    SUBGRAPH = auto()
    """The same step, at a point inside a `@fused` function."""
    WHOLE_STEP = auto()
    """A training step that is compiled as one program."""


_tracing: ContextVar[_Tracing] = ContextVar("tracing", default=_Tracing.PLAIN)


def fusing(whole: bool = False) -> AbstractContextManager[None]:
    """Return the context in which to trace a training step, so that it uses XLA.

    Args:
        whole: whether the caller compiles the whole step. If not, each `@fused` function compiles itself.
    """
    return _tracing_as(_Tracing.WHOLE_STEP if whole else _Tracing.CPU_STEP)


@contextmanager
def _tracing_as(kind: _Tracing) -> Iterator[None]:
    """Record which kind of graph is being traced, until the context ends."""
    token = _tracing.set(kind)
    try:
        yield
    finally:
        _tracing.reset(token)


def in_xla() -> bool:
    """Return whether XLA will compile the operators that are being traced now."""
    return _tracing.get() in (_Tracing.SUBGRAPH, _Tracing.WHOLE_STEP)


def in_cpu_step() -> bool:
    """Return whether a training step is being traced in which only the `@fused` functions are compiled."""
    return _tracing.get() in (_Tracing.CPU_STEP, _Tracing.SUBGRAPH)


def opaque(x: Tensor) -> Tensor:
    """Hide `x` from XLA's constant folding when the whole step is compiled, and otherwise return it as it is.

    Use it on a row of coordinates. XLA would compute every full-size grid that is made from the row while
    it compiles, and store those grids in the program. One warp of 384×512 images and its gradient would
    grow from 38 kB to 6.3 MB of program text.
    """
    if _tracing.get() is not _Tracing.WHOLE_STEP:
        return x
    # TensorFlow has no public name for this operator. It is imported here, so that only this kind of step
    # would fail if an upgrade moved it.
    from tensorflow.compiler.tf2xla.python.xla import optimization_barrier

    return tf.stop_gradient(optimization_barrier(x)[0])


def reused(function: Callable[P, R]) -> Callable[P, R]:
    """Decorate a function of tensors so that a prediction's graph traces it only once for each input shape.

    That saves time for a function that a graph calls often. The function must not use variables.
    A training step calls it directly: it would have to trace the gradient too, and so gain nothing, and in
    a compiled step XLA would take a nested function's inputs for constants.
    """
    # One `tf.function` would reuse its trace for any size in a later export of a fixed size, which would then
    # get the operators that suit only the former. So each set of shapes has its own.
    traced_for = cache(lambda shapes: tf.function(function, autograph=False))

    @wraps(function)
    def choose(*args: P.args, **kwargs: P.kwargs) -> R:
        if tf.inside_function() and _tracing.get() is _Tracing.PLAIN:
            tensors = filter(tf.is_tensor, tf.nest.flatten([args, kwargs]))
            return traced_for(tuple(str(tensor.shape) for tensor in tensors))(*args, **kwargs)
        return function(*args, **kwargs)

    return choose


def fused(function: Callable[P, R]) -> Callable[P, R]:
    """Decorate a function of tensors so that a CPU training step compiles it as an XLA subgraph.

    In any other graph it behaves as with `reused`. The function must not use variables.
    """
    compiled: Callable[P, R] = tf.function(function, jit_compile=True, autograph=False)
    plain = reused(function)

    @wraps(function)
    def choose(*args: P.args, **kwargs: P.kwargs) -> R:
        if _tracing.get() is not _Tracing.CPU_STEP:
            return plain(*args, **kwargs)
        with _tracing_as(_Tracing.SUBGRAPH):
            return compiled(*args, **kwargs)

    return choose
