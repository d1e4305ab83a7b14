"""Conditional imitation learning (Codevilla, Müller, López, Koltun and Dosovitskiy 2018)."""

from itertools import compress
from typing import Annotated, Any, Literal, Self

import keras
import numpy as np
import tensorflow as tf
from keras import layers
from pydantic import Field, PositiveFloat, PositiveInt, model_validator
from tensorflow import Tensor

from vection.core.tasks import COMMANDS, DRIVING
from vection.models.driving.base import Policy
from vection.models.driving.framing import Framing
from vection.models.ops.tensors import to_float32
from vection.params.section import ADJUSTABLE

Rate = Annotated[float, Field(ge=0, lt=1)]

# The rules of the authors' CARLA agent, which the option `agentRules` applies.
_STALLED_SPEED = 2
"""In m/s. A slower car counts as stalled, if the image suggests more than `_MOVING_SPEED`."""
_MOVING_SPEED = 3
"""In m/s."""
_PULL_AWAY_SPEED = 5.6
"""In m/s. A stalled car gets more throttle, in proportion to how much slower than this it is."""
_SPEED_PER_THROTTLE = 25
"""In m/s. Being this much too slow would add a full throttle."""
_LIGHT_BRAKE = 0.1
"""A weaker brake is ignored."""
_COASTING_SPEED = 10
"""In m/s. A faster car gets no throttle."""


def _size_and_stride(index: int) -> tuple[int, int]:
    """Return the kernel size and the stride of the convolution with this index, as published."""
    size = 5 if index == 0 else 3
    stride = 2 if index in (0, 2, 4) else 1
    return size, stride


class CilOptions(Framing):
    """The layer sizes, dropout and driving rules of the conditional imitation network."""

    convolutions: list[PositiveInt] = Field(
        [32, 32, 64, 64, 128, 128, 256, 256], min_length=1, description="Channels of each convolution"
    )
    padding: Literal["valid", "same"] = Field("valid", description="`valid` or `same`")
    dense: PositiveInt = Field(512, description="Units of the image's two layers, and of the joint one")
    speed: PositiveInt = Field(128, description="Units of the speed's two layers")
    branch: PositiveInt = Field(256, description="Units of each branch's two layers")
    dropout: Annotated[tuple[Rate, Rate], ADJUSTABLE] = Field(
        (0.2, 0.5), description="After convolutions, and after dense layers"
    )
    control_dropout: Annotated[Rate | None, ADJUSTABLE] = Field(
        None,
        description="After the speed's layers, the joint one (instead of `dropout`) and a branch's first",
    )
    momentum: Annotated[Rate, ADJUSTABLE] = Field(0.99, description="Of batch normalisation's averages")
    max_speed: PositiveFloat = Field(25, description="Speed is divided by this many m/s")
    agent_rules: Annotated[bool, ADJUSTABLE] = Field(
        False,
        description="As the authors' CARLA agent: pull away if the image suggests speed, "
        "ignore light braking, and coast above 10 m/s",
    )

    @model_validator(mode="after")
    def _large_enough(self) -> Self:
        """Refuse an image size of which the unpadded convolutions would leave nothing."""
        if self.padding == "same":
            return self
        side = min(self.size)
        for index in range(len(self.convolutions)):
            size, stride = _size_and_stride(index)
            side = (side - size) // stride + 1
        if side < 1:
            raise ValueError("has too small a size for its convolutions. Enlarge it, or set padding to same")
        return self


@keras.saving.register_keras_serializable("vection")
class Cil(Policy):
    """The conditional imitation network: an image encoder, a speed encoder, and a branch for each command.

    The speed's first layer and each branch's last layer start at zero, so that whatever a log lacks stays
    harmless. Without speeds the policy ignores speed, and a control or branch that is never taught gives 0.
    """

    Options = CilOptions
    options: CilOptions

    def create_layers(self) -> None:
        """Create the image and speed encoders, the joint layer and the branches."""
        options = self.options
        convolutions = []
        for index, width in enumerate(options.convolutions):
            convolutions += [
                layers.Conv2D(width, *_size_and_stride(index), options.padding, use_bias=False),
                layers.BatchNormalization(momentum=options.momentum),
                layers.Dropout(options.dropout[0]),
                layers.ReLU(),
            ]
        self.perception = keras.Sequential(
            [*convolutions, layers.Flatten(), *self._dense(2, options.dropout[1])]
        )
        first = layers.Dense(
            options.speed, "relu", kernel_initializer="zeros", bias_initializer="random_uniform"
        )
        self.measurement = keras.Sequential([first, layers.Dense(options.speed, "relu")])
        rate = options.control_dropout
        self.joint = keras.Sequential(self._dense(1, options.dropout[1] if rate is None else rate))
        self.branches = [self._branch(len(DRIVING.outputs)) for _ in COMMANDS]
        self.speed_branch = self._branch(1)
        # It is outside the stacks that it serves, so that their weights' names do not depend on the rate.
        self.dropout = layers.Dropout(rate or 0)

    def _dense(self, count: int, rate: float) -> list[keras.Layer]:
        """Create `count` dense layers, each followed by dropout at `rate`."""
        stack = []
        for _ in range(count):
            stack += [layers.Dense(self.options.dense, "relu"), layers.Dropout(rate)]
        return stack

    def _branch(self, outputs: int) -> keras.Layer:
        """Create a branch: two hidden layers, and `outputs` linear units that start at zero."""
        hidden = [layers.Dense(self.options.branch, "relu") for _ in range(2)]
        return keras.Sequential([*hidden, layers.Dense(outputs, kernel_initializer="zeros", dtype="float32")])

    def _with_dropout(self, stack: keras.Sequential, x: Tensor, count: int, training: bool) -> Tensor:
        """Run `stack`, with dropout after each of its first `count` layers."""
        if not (training and self.dropout.rate):
            return stack(x)
        for index, layer in enumerate(stack.layers):
            x = self.dropout(layer(x), training=True) if index < count else layer(x)
        return x

    def decide(self, image: Tensor, speed: Tensor, command: Tensor, training: bool) -> tuple[Tensor, Tensor]:
        """Predict the controls with the branch of each example's command, and the speed from the image."""
        image_features = self.perception(to_float32(image) / 255, training=training)
        scaled_speed = speed[:, None] / self.options.max_speed
        speed_features = self._with_dropout(self.measurement, scaled_speed, 2, training)
        joint = self.joint(tf.concat([image_features, speed_features], -1), training=training)
        # Every branch runs, and the results of all but the command's own are multiplied by zero.
        controls = tf.add_n(
            [
                to_float32(command[:, None] == index) * self._with_dropout(branch, joint, 1, training)
                for index, branch in enumerate(self.branches)
            ]
        )
        suggested = self._with_dropout(self.speed_branch, image_features, 1, training)[:, 0]
        return controls, suggested * self.options.max_speed

    def facts(self) -> dict[str, Any]:
        """Tell the model card which commands and outputs were taught, and whether the policy uses speed.

        This is read from the weights, so it covers earlier runs too: a layer that starts at zero stays zero
        until it is taught.
        """

        def taught(stack: keras.Sequential) -> np.ndarray:
            """Mark the outputs of a branch that were trained: those whose last weights are not all zero."""
            return np.count_nonzero(np.vstack(stack.layers[-1].get_weights()), 0) > 0

        controls = np.array([taught(branch) for branch in self.branches])  # [command, control]
        outputs = [
            *compress(DRIVING.outputs, controls.sum(0)),
            *compress(DRIVING.optional, taught(self.speed_branch)),
        ]
        uses_speed = self.options.agent_rules or bool(self.measurement.layers[0].get_weights()[0].any())
        commands = list(compress(COMMANDS, controls.sum(1)))
        return {"taught": {"commands": commands, "outputs": outputs, "usesSpeed": uses_speed}}

    def adjust(self, controls: Tensor, speed: Tensor, suggested: Tensor) -> Tensor:
        """Apply the rules of the authors' CARLA agent to the controls, if `agentRules` is on."""
        if not self.options.agent_rules:
            return controls
        steer, throttle, brake = tf.unstack(controls, 3, -1)
        stalled = (speed < _STALLED_SPEED) & (suggested > _MOVING_SPEED)
        throttle += to_float32(stalled) * (_PULL_AWAY_SPEED - speed) / _SPEED_PER_THROTTLE
        braking = ~stalled & (brake >= _LIGHT_BRAKE) & (brake >= throttle)
        throttle *= to_float32(braking | (speed <= _COASTING_SPEED))
        brake *= to_float32(braking)
        return tf.stack([steer, throttle, brake], -1)
