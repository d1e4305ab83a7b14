"""A model, its loss and its optimiser, on their devices: everything that one step touches."""

from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from tensorflow import Tensor

from vection.console import VectionError
from vection.ops.fusion import fusing
from vection.params.loading import choose
from vection.params.schema import Params
from vection.runs.checkpoints import Checkpoint
from vection.training.contract import check_call
from vection.training.devices import Devices
from vection.training.loss import Batch, Loss, Terms
from vection.training.models import build_model
from vection.training.objective import Objective
from vection.training.optimizer import build_optimizer, learning_rate
from vection.training.task import learning_of
from vection.training.weights import assign, freeze_all_but, load_weights


class Trainer:
    def __init__(self, params: Params, devices: Devices) -> None:
        self.params, self.devices = params, devices
        loss, options = choose("loss", params.loss, learning_of(params.task).LOSSES, Loss)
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
        self._objective = Objective(self.loss, self.model, training=True)
        self._step = tf.function(self._distributed_step, autograph=False)

    def trace(self, batch: Batch) -> None:
        """The part of the first step that is Python's work, and so cannot share its time with other such."""
        self._step.get_concrete_function(batch, tf.constant(0.0), tf.constant(0.0))

    def step(self, batch: Batch, step: int) -> dict[str, float]:
        """Run one optimiser step; `step` counts from 0. Returns the `loss` and its terms."""
        terms = self._step(
            batch, tf.constant(step, tf.float32), tf.constant(learning_rate(self.params, step))
        )
        values = {name: float(value) for name, value in terms.items()}
        return {"loss": sum(values.values())} | (values if len(values) > 1 else {})

    def _distributed_step(self, batch: Batch, step: Tensor, rate: Tensor) -> Terms:
        strategy = self.devices.strategy
        self.optimizer.learning_rate.assign(rate)
        terms = strategy.run(self._replica_step, (batch, step))
        return {name: strategy.reduce("sum", value, axis=None) for name, value in terms.items()}

    @tf.autograph.experimental.do_not_convert
    def _replica_step(self, batch: Batch, step: Tensor) -> Terms:
        variables, replicas = self.model.trainable_weights, tf.distribute.get_replica_context()
        with fusing(), tf.GradientTape() as tape:
            means = self._objective(batch, step, self.replica_batch_size)
            terms = {name: mean / replicas.num_replicas_in_sync for name, mean in means.items()}
            total = self.optimizer.scale_loss(tf.add_n(list(terms.values())))
        gradients = self._dense(tape.gradient(total, [variable.value for variable in variables]))
        clip = self.params.optimizer.clip
        if clip or self.devices.precision == "float16":
            # Clipping needs the sum over all devices. So does skipping a step that overflowed:
            # Keras looks only at the first device's gradients. The optimiser will sum again.
            gradients = replicas.all_reduce("sum", gradients)
            if clip:
                gradients, _ = tf.clip_by_global_norm(gradients, self.optimizer.scale_loss(tf.constant(clip)))
            gradients = [gradient / replicas.num_replicas_in_sync for gradient in gradients]
        self.optimizer.apply(gradients, variables)
        return terms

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
