"""A model, its loss and its optimiser, on their devices: everything that one step touches."""

from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from tensorflow import Tensor

from vection.checkpoints.archive import Checkpoint
from vection.core.console import VectionError, warn
from vection.models.building import build_model
from vection.models.contract import check_call
from vection.models.failures import batch_too_large, is_out_of_memory, reason
from vection.models.loss import Batch, Loss, Terms
from vection.models.ops.fusion import fusing
from vection.models.tasks import LOSSES
from vection.models.weights import assign, freeze_all_but, load_weights
from vection.params.loading import choose
from vection.params.schema import Params
from vection.training.averaging import add_to_mean, averaged_steps
from vection.training.devices import Devices
from vection.training.objective import Objective
from vection.training.optimizer import build_optimizer, learning_rate
from vection.training.repeatable import fix_order_of_sums

_REFUSALS = (tf.errors.InvalidArgumentError, tf.errors.UnimplementedError, tf.errors.NotFoundError)


def read_terms(steps: list[Terms]) -> list[dict[str, float]]:
    """Wait for these steps. Returns each one's `loss`, and its terms if there are several."""
    lines = [{name: float(value) for name, value in terms.items()} for terms in steps]
    return [{"loss": sum(line.values())} | (line if len(line) > 1 else {}) for line in lines]


class Trainer:
    def __init__(self, params: Params, devices: Devices) -> None:
        self.params, self.devices = params, devices
        loss, options = choose("loss", params.loss, LOSSES[params.task], Loss)
        self.loss = loss(options)
        check_call(self.loss)
        self.replica_batch_size = params.batch_size // devices.strategy.num_replicas_in_sync
        with devices.strategy.scope():
            self.model = build_model(params, devices.precision)
            freeze_all_but(self.model, params.optimizer.only)
            self.optimizer = build_optimizer(params, devices.precision)
            self.optimizer.build(self.model.trainable_weights)
        weights = {id(weight) for weight in self.model.weights}
        seeds = [variable for variable in self.model.variables if id(variable) not in weights]
        self._state: list[keras.Variable] = seeds + self.optimizer.variables
        self.mean_weights: dict[str, np.ndarray] = {}
        """The mean of the weights so far, during the steps that `optimizer.average` covers."""
        self._objective = Objective(self.loss, self.model, training=True)
        self.whole = devices.on_gpu if params.runtime.xla == "auto" else params.runtime.xla
        """Whether a step is one XLA program, and not XLA's islands among TensorFlow's own kernels."""
        self._build_step()

    def trace(self, batch: Batch) -> Any:
        """The part of the first step that is Python's work, and so cannot share its time with other such."""
        return self.program.get_concrete_function(batch, tf.constant(0.0), tf.constant(0.0))

    def step(self, batch: Batch, step: int) -> Terms:
        """Start one optimiser step; `step` counts from 0. Returns the loss's terms, still on the device."""
        try:
            return self.program(
                batch, tf.constant(step, tf.float32), tf.constant(learning_rate(self.params, step))
            )
        except tf.errors.OpError as error:
            if is_out_of_memory(error):
                raise batch_too_large() from None
            # XLA refuses when it compiles, so nothing has changed.
            if self.whole and isinstance(error, _REFUSALS):
                warn(f"XLA cannot compile the whole step, so training is slower: {reason(error)}")
                self.whole = False
                self._build_step()
                return self.step(batch, step)
            if self.params.runtime.devices == "cluster":
                raise VectionError(
                    "contact with another worker was lost. Start every worker again to resume."
                ) from None
            raise

    def _build_step(self) -> None:
        """Several devices add up their gradients outside XLA, so there the optimiser stays outside too."""
        alone = self.devices.can_compile_optimizer(self.params.optimizer.name)
        self._gradients = self._loss_and_gradients
        if self.whole and not alone:
            self._gradients = tf.function(self._loss_and_gradients, jit_compile=True, autograph=False)
        self.program = tf.function(self._distributed_step, jit_compile=self.whole and alone, autograph=False)

    def _distributed_step(self, batch: Batch, step: Tensor, rate: Tensor) -> Terms:
        strategy = self.devices.strategy
        self.optimizer.learning_rate.assign(rate)
        terms = strategy.run(self._replica_step, (batch, step))
        if not (self.whole or self.devices.on_gpu):
            fix_order_of_sums(tf.compat.v1.get_default_graph())
        return {name: strategy.reduce("sum", value, axis=None) for name, value in terms.items()}

    @tf.autograph.experimental.do_not_convert
    def _replica_step(self, batch: Batch, step: Tensor) -> Terms:
        terms, gradients = self._gradients(batch, step)
        clip, replicas = self.params.optimizer.clip, tf.distribute.get_replica_context()
        if clip or self.devices.precision == "float16":
            # Clipping needs the sum over all devices. So does skipping a step that overflowed:
            # Keras looks only at the first device's gradients. The optimiser will sum again.
            gradients = replicas.all_reduce("sum", gradients)
            if clip:
                gradients, _ = tf.clip_by_global_norm(gradients, self.optimizer.scale_loss(tf.constant(clip)))
            gradients = [gradient / replicas.num_replicas_in_sync for gradient in gradients]
        self.optimizer.apply(gradients, self.model.trainable_weights)
        return terms

    def _loss_and_gradients(self, batch: Batch, step: Tensor) -> tuple[Terms, list[Tensor]]:
        with fusing(self.whole), tf.GradientTape() as tape:
            means = self._objective(batch, step, self.replica_batch_size)
            terms = {name: mean / self.devices.strategy.num_replicas_in_sync for name, mean in means.items()}
            total = self.optimizer.scale_loss(tf.add_n(list(terms.values())))
        return terms, self._dense(
            tape.gradient(total, [weight.value for weight in self.model.trainable_weights])
        )

    def _dense(self, gradients: list[Tensor | None]) -> list[Tensor]:
        """A loss need not use every output, such as the coarse ones; but it must use some."""
        if all(gradient is None for gradient in gradients):
            raise VectionError(
                f"loss.name {self.params.loss.name} has no gradient for any weight of "
                f"{self.params.model.name}, so nothing would be learnt. Does it use the network's results?"
            )
        return [
            tf.zeros(variable.shape) if gradient is None else tf.convert_to_tensor(gradient)
            for gradient, variable in zip(gradients, self.model.trainable_weights, strict=True)
        ]

    def weights(self) -> dict[str, np.ndarray]:
        return {name: np.asarray(variable.numpy()) for name, variable in self.model.named_weights().items()}

    def average(self, step: int) -> None:
        """Add the weights after `step` to their mean, if that is due. After the last step, take the mean."""
        steps = averaged_steps(self.params)
        if step not in steps:
            return
        weights = self.weights()
        # A run that continues a kept model past the first of these steps has only its own weights for those.
        self.mean_weights = add_to_mean(self.mean_weights or weights, weights, steps.index(step) + 1)
        if step == self.params.iterations:
            self.model.set_weights(list(self.mean_weights.values()))
            self.mean_weights = {}

    def blend(self, others: dict[str, np.ndarray], share: float) -> None:
        """Move each weight in `others` this share of the way there, as in WiSE-FT (Wortsman et al. 2022)."""
        for name, variable in self.model.named_weights().items():
            if name in others and "float" in variable.dtype:
                variable.assign((1 - share) * variable.numpy() + share * others[name])

    def state(self) -> list[np.ndarray]:
        return [np.asarray(variable.numpy()) for variable in self._state]

    def restore(self, checkpoint: Checkpoint, path: Path) -> None:
        load_weights(self.model, checkpoint, path)
        mismatch = (
            f"{path} holds no state for this optimiser and precision. Use initFrom instead of resumeFrom."
        )
        # The optimiser's variables follow the order of the weights.
        if checkpoint.version > 1 and list(checkpoint.weights) != list(self.model.named_weights()):
            raise VectionError(f"{path} was saved with its layers in another order. Use initFrom instead.")
        assign(self._state, checkpoint.state, mismatch)

    def follow_chief(self, step: int) -> int:
        """In a cluster, take over the chief's variables and step: only it reads checkpoints."""
        chief_step, *values = self.devices.from_chief(
            [np.array(step), *self.weights().values(), *self.state()]
        )
        assign(self.model.weights + self._state, values, "the workers' models differ")
        return int(chief_step)
