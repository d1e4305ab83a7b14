"""Averaging the weights over the last part of a run (Izmailov et al. 2018).

The weights of single steps scatter around a good solution, and their mean lies nearer to it. So the mean
depends less on the seed, and the learning rate can stay high for longer.
"""

import numpy as np

from vection.params.schema import Params

AVERAGE_EVERY = 10
"""Steps between the weights that enter the mean. Closer ones are nearly equal, and each costs a copy."""

Weights = dict[str, np.ndarray]


def averaged_steps(params: Params) -> range:
    """List the training steps, at the end of a run, whose weights are averaged into the final model."""
    span = round(params.optimizer.average * params.iterations)
    return range(params.iterations, params.iterations - span, -AVERAGE_EVERY)[::-1]


def add_to_mean(mean: Weights, weights: Weights, count: int) -> Weights:
    """Update a running `mean` of the weights with the latest `weights`, which are number `count`.

    Counters and other whole numbers are not averaged, and keep their latest values.
    """
    return {
        name: mean[name] + (values - mean[name]) / count if values.dtype.kind == "f" else values
        for name, values in weights.items()
    }
