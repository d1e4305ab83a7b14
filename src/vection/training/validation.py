"""Validating the model during training, as it will be scored and exported: in float32, on one device."""

import math
from functools import cached_property

import numpy as np
import pandas as pd
import tensorflow as tf

from vection.core.tasks import Predict, one_at_a_time
from vection.data import model_labels
from vection.data.batches import Batches
from vection.data.manifest import Manifest
from vection.metrics.scoring import checked, measure_all, scalars, summarise
from vection.models.building import ConcreteFunction, build_model, graph_predictor, trace
from vection.models.failures import batch_too_large, is_out_of_memory
from vection.models.grappler import grappler, worth_optimising
from vection.training.objective import Objective
from vection.training.trainer import Trainer


class Validator:
    """Scores a float32 copy of the model on some validation samples, and computes its loss on them."""

    def __init__(self, trainer: Trainer, validation: Manifest) -> None:
        params = trainer.params
        loss = trainer.loss
        labelled = validation.select(validation.table["labelled"].to_numpy(bool))
        scored = validation.to_score(params.init_from)
        most = params.runtime.validation_samples
        by_teacher = model_labels.COLUMN in scored.table
        self.samples = (labelled if by_teacher else scored).spread(most)
        self.model = build_model(params)
        self._task = params.task
        self.lines: list[dict[str, float]] = []
        """Each sample's figures, at the latest validation."""
        # The loss is computed on augmented examples, which are the same at every validation.
        examples = (labelled if loss.labels == "all" else validation).spread(most)
        self._examples = Batches(params, examples, loss.labels, loss.reads)
        self._size = max(1, min(trainer.replica_batch_size, len(examples)))
        validations = math.ceil(params.iterations / params.val_freq)
        self._optimised = worth_optimising(validations * self.samples.pixels())
        self._objective = tf.function(Objective(loss, self.model, training=False).__call__, autograph=False)

    @cached_property
    def traced(self) -> ConcreteFunction:
        """The model, traced into a TensorFlow graph that accepts inputs of any size."""
        return trace(self._task, self.model)

    @cached_property
    def predict(self) -> Predict:
        """A function from one sample to the model's prediction."""
        return checked(one_at_a_time(self._task, graph_predictor(self._task, self.traced, self._optimised)))

    def warm_up(self) -> None:
        """Run the validation's prediction and loss graphs once, since a graph's first run takes seconds."""
        self.predict(self.samples.load(0))
        if len(self._examples.samples):
            self._loss_terms(0, step=0)

    def figures(self, step: int) -> tuple[dict[str, float], dict[str, float]]:
        """Validate the model as it is at `step`.

        Returns:
            The task's metrics; and the `loss`, with each of several terms as `loss/NAME`.
        """
        self.lines = measure_all(self.samples, self.predict)
        metrics = scalars(summarise(self._task, self.lines))
        starts = range(0, len(self._examples.samples) - self._size + 1, self._size)
        if not starts:
            return metrics, {}
        means = pd.DataFrame([self._loss_terms(start, step) for start in starts]).mean(skipna=False)
        losses = {"loss": means.sum(skipna=False)}
        if len(means) > 1:
            losses |= {f"loss/{name}": mean for name, mean in means.items()}
        return metrics, {name: float(value) for name, value in losses.items() if np.isfinite(value)}

    def _loss_terms(self, start: int, step: int) -> dict[str, float]:
        """Compute the loss's terms for the batch of validation examples that begins at `start`."""
        batch = self._examples.stacked(range(start, start + self._size))
        try:
            with grappler(self._optimised):
                terms = self._objective(batch, tf.constant(step, tf.float32), self._size)
        except tf.errors.OpError as error:
            raise batch_too_large() if is_out_of_memory(error) else error from None
        return {name: float(value) for name, value in terms.items()}
