"""The loss that teaches a driving model to imitate the recorded controls."""

import tensorflow as tf
from pydantic import Field, NonNegativeFloat, PositiveFloat
from tensorflow import Tensor

from vection.core.tasks import DRIVING
from vection.models.driving.base import Policy
from vection.models.loss import Batch, Loss, Terms
from vection.params.section import Section

SPEED_UNIT = 25
"""The error of the speed is measured in this many m/s, which puts it on the same scale as the controls."""


class ImitationOptions(Section):
    """The weight of each term of the imitation loss, and how a term grows with its error."""

    steer: NonNegativeFloat = Field(0.5, description="Weight of steering")
    throttle: NonNegativeFloat = Field(
        0.45, description="Weight of the throttle; with `brake`, 0 to only steer"
    )
    brake: NonNegativeFloat = Field(0.05, description="Weight of the brake")
    speed: NonNegativeFloat = Field(0.05, description="Weight of the speed that is predicted from the image")
    huber: PositiveFloat | None = Field(
        None, description="Use Huber's loss, which is linear in errors beyond this; by default, the square"
    )


class Imitation(Loss):
    """The squared error, or Huber's loss, of a policy's controls and speed against the recorded ones."""

    Options = ImitationOptions

    def __call__(self, network: Policy, batch: Batch, step: Tensor) -> Terms:
        """Return a weighted term for each control and for the speed. It is 0 where the log has no value."""
        controls, speed = network.decide(batch["image"], batch["speed"], batch["command"], training=True)
        pairs = {name: (controls[:, index], batch[name]) for index, name in enumerate(DRIVING.outputs)}
        pairs["speed"] = (speed / SPEED_UNIT, batch["measuredSpeed"] / SPEED_UNIT)
        terms = {}
        for name, (predicted, truth) in pairs.items():
            error = tf.where(tf.math.is_nan(truth), 0.0, predicted - truth)
            terms[name] = getattr(self.options, name) * self._penalty(error)
        return terms

    def _penalty(self, error: Tensor) -> Tensor:
        """Square each error; or with `huber`, apply Huber's loss, scaled to a slope of 1 for large errors.

        A person corrects in jerks, which no image predicts. They dominate a squared error. A purely absolute
        error has the opposite fault: where most labels are exactly 0, the policy learns never to steer.
        """
        threshold = self.options.huber
        if threshold is None:
            return tf.square(error)
        size = tf.abs(error)
        return tf.where(size < threshold, tf.square(error) / (2 * threshold), size - threshold / 2)
