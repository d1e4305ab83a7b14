"""What training minimises: the loss's terms on a network, and the network's own regularisers."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

import keras
import tensorflow as tf
from tensorflow import Tensor

from vection.models.contract import as_terms, takes_training
from vection.models.cpu import copies_needed
from vection.models.loss import Batch, Loss, Terms
from vection.models.network import Network


class Objective:
    """Computes the terms of a loss, and the network's regularisation, on a batch."""

    def __init__(self, loss: Loss, network: Network, training: bool) -> None:
        """Pair a loss with the network that it is computed on.

        Args:
            training: if False, dropout is off and batch statistics are not updated, whatever the loss asks
                for.
        """
        self._loss = loss
        self._network = network
        self._scope = _TrainingScope(network)
        self._for_loss = _NetworkForLoss(network, self._scope, training)

    def __call__(self, batch: Batch, step: Tensor, size: int) -> Terms:
        """Compute the mean of each of the loss's terms over a batch of `size` examples."""
        # Keras would add a page about its arguments to any error. The switch is per thread.
        keras.config.disable_traceback_filtering()
        copies = copies_needed(size)
        batch = {name: tf.concat([values] * copies, 0) for name, values in batch.items()}
        self._scope(run=lambda: None)  # This clears the `add_loss` terms of earlier calls.
        terms = as_terms(self._loss, self._loss(self._for_loss, batch, step), copies * size)
        means = {name: tf.reduce_mean(values) for name, values in terms.items()}
        if penalties := self._network.losses:
            means["regularisation"] = tf.add_n([tf.reduce_sum(tf.cast(x, tf.float32)) for x in penalties])
        return means


class _TrainingScope(keras.layers.Layer):
    """A Keras layer that runs a function, so that the layers within it inherit its `training` flag."""

    def __init__(self, network: Network) -> None:
        super().__init__(name="objective", autocast=False)
        self.network = network
        self.built = True

    def call(self, run: Callable[[], Any], training: bool = False) -> Any:
        return run()


class _NetworkForLoss:
    """A proxy for the network, given to a loss, that sets the `training` flag and returns float32.

    A method that takes `training` trains unless it is told not to, passes that on to every layer, and
    returns float32. Everything else is the network's own.
    """

    def __init__(self, network: Network, scope: _TrainingScope, training: bool) -> None:
        self._network = network
        self._scope = scope
        self._training = training

    def __getattr__(self, name: str) -> Any:
        member = getattr(self._network, name)
        return partial(self._run, member) if takes_training(member) else member

    def __call__(self, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        return self._network(inputs, training=False)

    def _run(self, method: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        """Call one of the network's methods with `training` set, and cast its results to float32."""
        call = inspect.signature(method).bind_partial(*arguments, **keywords)
        training = self._training and call.arguments.get("training", True)
        call.arguments["training"] = training
        results = self._scope(run=lambda: method(*call.args, **call.kwargs), training=training)
        return tf.nest.map_structure(_full_precision, results)


def _full_precision(value: Any) -> Any:
    """Cast a floating-point tensor to float32, and return any other value unchanged."""
    return tf.cast(value, tf.float32) if tf.is_tensor(value) and value.dtype.is_floating else value
