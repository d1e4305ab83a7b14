"""The learning rate, as a function of the step alone, so that a resumed run cannot restart it."""

import math

from vection.params.schema import Params


def learning_rate(params: Params, step: int) -> float:
    """The rate of the update that follows `step` finished ones."""
    schedule = params.schedule
    if schedule.name == "step":
        return params.base_lr * schedule.step.factor ** sum(step >= at for at in schedule.step.at)
    if schedule.name == "constant":
        return params.base_lr
    warmup, floor = int(schedule.cosine.warmup * params.iterations), schedule.cosine.floor
    if step < warmup:
        return params.base_lr * (step + 1) / warmup
    progress = (step - warmup) / (params.iterations - warmup)
    return params.base_lr * (floor + (1 - floor) * (1 + math.cos(math.pi * progress)) / 2)
