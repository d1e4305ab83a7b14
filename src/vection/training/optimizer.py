"""The optimiser and the learning-rate schedule that params.yaml names."""

import math

import keras
import numpy as np
import tensorflow as tf
from tensorflow import Tensor

from vection.params.schema import Params
from vection.training.soap import Soap


class KernelMuon(keras.optimizers.Muon):
    """The Muon optimiser, extended to convolution kernels by flattening each into a matrix.

    Keras's own Muon leaves such kernels to AdamW. It has no public way to change that, so two of its private
    methods are overridden.
    """

    def _should_use_adamw(self, variable: keras.Variable) -> bool:
        return len(variable.shape) < 2

    def _muon_update_step(
        self, gradient: Tensor, variable: tf.Variable, lr: Tensor, m: keras.Variable
    ) -> None:
        self.assign(m, self.momentum * m + gradient)
        matrix = tf.reshape(gradient + self.momentum * m, [-1, variable.shape[-1]])
        update = self.lr_adjust(self.zeropower_via_newtonschulz5(matrix, self.ns_steps))
        self.assign_sub(variable, lr * tf.reshape(update, variable.shape))


def build_optimizer(params: Params, precision: str) -> keras.Optimizer:
    """Create the optimiser that `optimizer.name` chooses, with loss scaling for float16."""
    rate = params.base_lr
    decay = params.optimizer.weight_decay
    if params.optimizer.name == "muon":
        optimizer = KernelMuon(rate, weight_decay=decay, adam_weight_decay=None)
    elif params.optimizer.name == "soap":
        optimizer = Soap(rate, weight_decay=decay)
    elif params.optimizer.name == "adamw":
        optimizer = keras.optimizers.AdamW(rate, weight_decay=decay)
    else:
        optimizer = keras.optimizers.Adam(rate)
    # float16 has too little range for small gradients unless the loss is scaled up first.
    return keras.optimizers.LossScaleOptimizer(optimizer) if precision == "float16" else optimizer


def learning_rate(params: Params, step: int) -> float:
    """Compute the learning rate at `step`, which counts from 0.

    The schedule has no state, so a resumed run continues it exactly.
    """
    schedule = params.schedule
    if schedule.name == "step":
        return params.base_lr * schedule.step.factor ** sum(step >= at for at in schedule.step.at)
    if schedule.name == "constant":
        return params.base_lr
    if schedule.name == "linear":  # PyTorch's OneCycleLR, with its default first and last rates.
        cycle = params.iterations + schedule.linear.overrun
        corners = [0, max(schedule.linear.warmup * cycle - 1, 0), max(cycle - 1, 1)]
        return params.base_lr * float(np.interp(step, corners, [1 / 25, 1, 1 / 25e4]))
    warmup = int(schedule.cosine.warmup * params.iterations)
    floor = schedule.cosine.floor
    if step < warmup:
        return params.base_lr * (step + 1) / warmup
    progress = (step - warmup) / (params.iterations - warmup)
    return params.base_lr * (floor + (1 - floor) * (1 + math.cos(math.pi * progress)) / 2)
