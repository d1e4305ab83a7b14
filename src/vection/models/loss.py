"""The base of every loss."""

from typing import Any, ClassVar, Literal

import keras
import tensorflow as tf
from tensorflow import Tensor

from vection.params.section import Section

Batch = dict[str, Tensor]
Terms = dict[str, Tensor]


class Loss:
    Options: ClassVar[type[Section]] = Section
    labels: ClassVar[Literal["all", "none"]] = "all"
    """With `none`, no sample's truth is ever read."""
    reads: ClassVar[tuple[str, ...] | None] = None
    """The keys of a batch that it needs beside the network's inputs; by default, all."""

    def __init__(self, options: Section) -> None:
        self.options: Any = options

    def __call__(self, network: Any, batch: Batch, step: Tensor) -> Terms:
        """The weighted terms, by name. The loss is their sum, and each is logged.

        A term has one value per example, which must not depend on the other examples: that is
        what makes several devices add up to one. A scalar is taken for the batch's mean.
        """
        raise NotImplementedError


def masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    """[batch]: each example's mean of [batch, height, width, 1] `values`; 0 if all are masked."""
    return tf.reduce_sum(values * mask, [1, 2, 3]) / tf.maximum(tf.reduce_sum(mask, [1, 2, 3]), 1e-3)


def l2_term(network: keras.Model, weight: float, like: Tensor) -> Terms:
    """Half the kernels' squared norm, for each example of `like`; nothing if `weight` is 0."""
    if not weight:
        return {}
    kernels = (variable.value for variable in network.trainable_weights if variable.ndim > 1)
    return {"l2": weight * tf.add_n([tf.nn.l2_loss(kernel) for kernel in kernels]) * tf.ones_like(like)}
