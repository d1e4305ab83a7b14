"""The base class of every loss, and two helpers that losses share."""

from typing import Any, ClassVar, Literal

import keras
import tensorflow as tf
from tensorflow import Tensor

from vection.params.section import Section

Batch = dict[str, Tensor]
"""Training examples by key, such as `frame1`. The first axis of each tensor is the batch."""
Terms = dict[str, Tensor]
"""The terms of a loss by name. Each is [batch], and already weighted."""

_MIN_MASK_TOTAL = 1e-3
"""The least number of pixels by which `masked_mean` divides, so that an empty mask gives 0 and not NaN."""


class Loss:
    """The base class of every loss: it runs a network on a batch, and returns the terms to minimise."""

    Options: ClassVar[type[Section]] = Section
    """The class of its options in params.yaml. Their values are in `self.options`."""
    labels: ClassVar[Literal["all", "none"]] = "all"
    """Whether it needs ground truth. With `none`, no sample's truth is ever read."""
    reads: ClassVar[tuple[str, ...] | None] = None
    """The keys of a batch that it needs besides the network's inputs. By default it gets all of them."""

    def __init__(self, options: Section) -> None:
        self.options: Any = options

    def __call__(self, network: Any, batch: Batch, step: Tensor) -> Terms:
        """Run `network` on `batch`, and return the weighted terms of the loss by name.

        The loss is the sum of the terms, and each of them is logged. A term has one value per example, which
        must not depend on the other examples, so that several devices give the same result as one. A scalar
        is taken to be the mean over the batch.

        Args:
            network: the model that is being trained.
            batch: the examples, by key.
            step: the number of the training step, as a float32 scalar.
        """
        raise NotImplementedError


def masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    """Average each example's `values` over its pixels, weighted by `mask`.

    Args:
        values: [batch, height, width, 1].
        mask: of the same shape; 1 for a pixel that counts, and 0 for one that does not.

    Returns:
        [batch]. It is 0 for an example in which no pixel counts.
    """
    total = tf.reduce_sum(values * mask, [1, 2, 3])
    return total / tf.maximum(tf.reduce_sum(mask, [1, 2, 3]), _MIN_MASK_TOTAL)


def l2_term(network: keras.Model, weight: float, like: Tensor) -> Terms:
    """Compute weight decay as a term called `l2`: `weight` times half the squared norm of the kernels.

    The value is repeated in the shape of `like`, which is [batch]. If `weight` is 0, there is no term.
    """
    if not weight:
        return {}
    kernels = (variable.value for variable in network.trainable_weights if variable.ndim > 1)
    return {"l2": weight * tf.add_n([tf.nn.l2_loss(kernel) for kernel in kernels]) * tf.ones_like(like)}
