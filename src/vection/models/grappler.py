"""Running a graph without Grappler, TensorFlow's graph optimiser, where it costs more time than it saves.

For Scout, Grappler takes four seconds at a graph's first run, and then makes each run an eighth faster. An
experiment builds three graphs that each predict on a few samples, so leaving it out saves 12 CPU seconds.

This module uses a private part of TensorFlow. The public switch applies to the whole process, so it would
also change the training step and the SavedModel's check, which run on other threads at the same time.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from tensorflow.python.eager import context

BREAK_EVEN_PIXELS = 2**25
"""Grappler wins back its time from about this many pixels of predictions."""


def worth_optimising(pixels: int) -> bool:
    """Tell whether Grappler saves time overall on a graph that will predict `pixels` pixels."""
    return pixels >= BREAK_EVEN_PIXELS


@contextmanager
def grappler(enabled: bool) -> Iterator[None]:
    """Choose whether Grappler optimises the graphs that this thread runs within the `with` block."""
    eager = context.context()
    before = eager.function_call_options
    config = eager.config
    config.graph_options.rewrite_options.disable_meta_optimizer = not enabled
    eager.function_call_options = context.FunctionCallOptions(before.executor_type, config)
    try:
        yield
    finally:
        eager.function_call_options = before
