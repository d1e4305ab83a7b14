"""The base class of every driving model."""

from typing import ClassVar

import tensorflow as tf
from tensorflow import Tensor

from vection.core.tasks import DRIVING
from vection.models.driving.framing import Framing
from vection.models.network import Network
from vection.models.ops.tensors import to_float32

_LOWEST_CONTROLS = [-1.0, 0.0, 0.0]
"""The least steer, throttle and brake. The greatest of each is 1."""


class Policy(Network):
    """The base class of driving models, which turn a camera image, a speed and a command into controls.

    A subclass writes `create_layers` and `decide`. Its options derive from `Framing`.
    """

    Options: ClassVar[type[Framing]] = Framing
    options: Framing

    def decide(self, image: Tensor, speed: Tensor, command: Tensor, training: bool) -> tuple[Tensor, Tensor]:
        """Predict the controls, and the speed that the image alone suggests.

        Args:
            image: [batch, height, width, 3], RGB, 0 to 255, already cropped and resized as the options say.
            speed: [batch], the measured speed in m/s.
            command: [batch], the index of the route's command, such as to turn left.
            training: whether to use dropout, and the batch's own statistics in batch normalisation.

        Returns:
            Steer, throttle and brake, [batch, 3], not yet limited to their ranges; and the suggested speed
            in m/s, [batch]. Both are float32.
        """
        raise NotImplementedError

    def adjust(self, controls: Tensor, speed: Tensor, suggested: Tensor) -> Tensor:
        """Adjust the predicted driving controls by fixed rules. By default they are returned unchanged.

        This runs after `decide`, and only when predicting, so a loss does not see the rules.
        """
        return controls

    def call(self, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        """Predict each control within its range, and `predicted_speed`, from camera images of any size."""
        framed = self.options.apply_in_graph(inputs["image"])
        controls, suggested = self.decide(framed, inputs["speed"], inputs["command"], training=False)
        controls = self.adjust(to_float32(controls), inputs["speed"], suggested)
        limited = tf.minimum(tf.maximum(controls, _LOWEST_CONTROLS), 1.0)
        outputs = dict(zip(DRIVING.outputs, tf.unstack(limited, 3, -1), strict=True))
        return outputs | {"predicted_speed": tf.maximum(to_float32(suggested), 0.0)}
