"""The loss that teaches a driving model to imitate the recorded controls."""

import tensorflow as tf
from pydantic import Field, NonNegativeFloat
from tensorflow import Tensor

from vection.core.tasks import DRIVING
from vection.models.driving.base import Policy
from vection.models.loss import Batch, Loss, Terms
from vection.params.section import Section

SPEED_UNIT = 25
"""The error of the speed is measured in this many m/s, which puts it on the same scale as the controls."""


class ImitationOptions(Section):
    """The weight of each term of the imitation loss."""

    steer: NonNegativeFloat = Field(0.5, description="Weight of steering")
    throttle: NonNegativeFloat = Field(
        0.45, description="Weight of the throttle; with `brake`, 0 to only steer"
    )
    brake: NonNegativeFloat = Field(0.05, description="Weight of the brake")
    speed: NonNegativeFloat = Field(0.05, description="Weight of the speed that is predicted from the image")


class Imitation(Loss):
    """The squared error of a policy's controls and predicted speed, against those that the log recorded."""

    Options = ImitationOptions

    def __call__(self, network: Policy, batch: Batch, step: Tensor) -> Terms:
        """Return a weighted term for each control and for the speed. It is 0 where the log has no value."""
        controls, speed = network.decide(batch["image"], batch["speed"], batch["command"], training=True)
        pairs = {name: (controls[:, index], batch[name]) for index, name in enumerate(DRIVING.outputs)}
        pairs["speed"] = (speed / SPEED_UNIT, batch["measuredSpeed"] / SPEED_UNIT)
        terms = {}
        for name, (predicted, truth) in pairs.items():
            error = tf.where(tf.math.is_nan(truth), 0.0, predicted - truth)
            terms[name] = getattr(self.options, name) * tf.square(error)
        return terms
