"""The trainer, which holds a model, its loss and its optimiser on their devices, and takes steps."""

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

_XLA_REFUSALS = (tf.errors.InvalidArgumentError, tf.errors.UnimplementedError, tf.errors.NotFoundError)
"""The errors that XLA raises for a graph that it cannot compile."""


def read_terms(steps: list[Terms]) -> list[dict[str, float]]:
    """Copy the loss terms of some steps from the device, waiting until those steps are done.

    Returns:
        For each step, its total `loss`, and its separate terms if there are several.
    """
    lines = [{name: float(value) for name, value in terms.items()} for terms in steps]
    return [{"loss": sum(line.values())} | (line if len(line) > 1 else {}) for line in lines]


class Trainer:
    """Holds a model, its loss and its optimiser on their devices, and takes training steps."""

    def __init__(self, params: Params, devices: Devices) -> None:
        self.params = params
        self.devices = devices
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
        """Whether a step is one XLA program, and not XLA-compiled subgraphs among ordinary kernels."""
        self._build_step()

    def trace(self, batch: Batch) -> Any:
        """Trace the training step into a graph without running it.

        Tracing holds the GIL, so it cannot overlap other tracing.
        """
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
            # XLA fails while it compiles, before any weight has changed, so the step can be taken again.
            if self.whole and isinstance(error, _XLA_REFUSALS):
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
        """Wrap the training step in `tf.function`, compiling as much of it with XLA as is allowed.

        Several devices sum their gradients outside XLA, so with them the optimiser stays outside too.
        """
        compile_optimizer = self.devices.can_compile_optimizer(self.params.optimizer.name)
        self._gradients = self._loss_and_gradients
        if self.whole and not compile_optimizer:
            self._gradients = tf.function(self._loss_and_gradients, jit_compile=True, autograph=False)
        self.program = tf.function(
            self._distributed_step, jit_compile=self.whole and compile_optimizer, autograph=False
        )

    def _distributed_step(self, batch: Batch, step: Tensor, rate: Tensor) -> Terms:
        """Take one training step on every device, and return the loss terms summed over the devices."""
        strategy = self.devices.strategy
        self.optimizer.learning_rate.assign(rate)
        terms = strategy.run(self._replica_step, (batch, step))
        if not (self.whole or self.devices.on_gpu):
            fix_order_of_sums(tf.compat.v1.get_default_graph())
        return {name: strategy.reduce("sum", value, axis=None) for name, value in terms.items()}

    @tf.autograph.experimental.do_not_convert
    def _replica_step(self, batch: Batch, step: Tensor) -> Terms:
        """Compute one replica's gradients, clip them if asked, and apply them."""
        terms, gradients = self._gradients(batch, step)
        clip = self.params.optimizer.clip
        replicas = tf.distribute.get_replica_context()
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
        """Compute the loss terms on one device's part of a batch, and the gradients of their sum."""
        with fusing(self.whole), tf.GradientTape() as tape:
            means = self._objective(batch, step, self.replica_batch_size)
            terms = {name: mean / self.devices.strategy.num_replicas_in_sync for name, mean in means.items()}
            total = self.optimizer.scale_loss(tf.add_n(list(terms.values())))
        return terms, self._dense(
            tape.gradient(total, [weight.value for weight in self.model.trainable_weights])
        )

    def _dense(self, gradients: list[Tensor | None]) -> list[Tensor]:
        """Make every gradient a dense tensor, with zeros for the weights that the loss does not use.

        A loss may ignore some outputs, such as the coarse ones. It is an error if it ignores all of them.
        """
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
        """Copy the model's weights into NumPy arrays, by name."""
        return {name: np.asarray(variable.numpy()) for name, variable in self.model.named_weights().items()}

    def average(self, step: int) -> None:
        """Add the model's weights to their running mean, if `step` is one of the steps to be averaged.

        After the run's last step, the mean replaces the model's weights.
        """
        steps = averaged_steps(self.params)
        if step not in steps:
            return
        weights = self.weights()
        # A run that continues a kept model past the first of these steps has only its own weights for those.
        self.mean_weights = add_to_mean(self.mean_weights or weights, weights, steps.index(step) + 1)
        if step == self.params.iterations:
            self.model.set_weights(list(self.mean_weights.values()))
            self.mean_weights = {}

    def blend(self, others: dict[str, np.ndarray], fraction: float) -> None:
        """Move the weights a `fraction` of the way to `others`, as WiSE-FT does (Wortsman et al. 2022)."""
        for name, variable in self.model.named_weights().items():
            if name in others and "float" in variable.dtype:
                variable.assign((1 - fraction) * variable.numpy() + fraction * others[name])

    def state(self) -> list[np.ndarray]:
        """Return the state besides weights that resuming needs: layers' seeds and optimiser variables."""
        return [np.asarray(variable.numpy()) for variable in self._state]

    def restore(self, checkpoint: Checkpoint, path: Path) -> None:
        """Load the weights and the optimiser's state from a checkpoint, which was read from `path`."""
        load_weights(self.model, checkpoint, path)
        mismatch = (
            f"{path} holds no state for this optimiser and precision. Use initFrom instead of resumeFrom."
        )
        # The optimiser's variables follow the order of the weights.
        if checkpoint.version > 1 and list(checkpoint.weights) != list(self.model.named_weights()):
            raise VectionError(f"{path} was saved with its layers in another order. Use initFrom instead.")
        assign(self._state, checkpoint.state, mismatch)

    def follow_chief(self, step: int) -> int:
        """Copy the chief's variables to this cluster worker, and return the chief's step.

        Only the chief reads checkpoints. Outside a cluster, nothing changes.
        """
        chief_step, *values = self.devices.from_chief(
            [np.array(step), *self.weights().values(), *self.state()]
        )
        assign(self.model.weights + self._state, values, "the workers' models differ")
        return int(chief_step)
