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
from vection.models.ops.resizing import to_float32
from vection.params.section import ADJUSTABLE

Rate = Annotated[float, Field(ge=0, lt=1)]


def _shape(index: int) -> tuple[int, int]:
    """The size and the stride of a convolution."""
    return 5 if index == 0 else 3, 2 if index in (0, 2, 4) else 1


class CilOptions(Framing):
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
        side = min(self.size)
        for size, stride in map(_shape, range(len(self.convolutions) * (self.padding == "valid"))):
            side = (side - size) // stride + 1
        if side < 1:
            raise ValueError("has too small a size for its convolutions. Enlarge it, or set padding to same")
        return self


@keras.saving.register_keras_serializable("vection")
class Cil(Policy):
    """Two layers start at zero, so that what a log lacks stays harmless: without speeds the
    policy ignores speed, and a control or a branch that is never taught gives 0."""

    Options = CilOptions
    options: CilOptions

    def create_layers(self) -> None:
        options, convolutions = self.options, []
        for index, width in enumerate(options.convolutions):
            convolutions += [
                layers.Conv2D(width, *_shape(index), options.padding, use_bias=False),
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
        # Outside the stacks that it serves, so that their weights have the same names at any rate.
        self.dropout = layers.Dropout(rate or 0)

    def _dense(self, count: int, rate: float) -> list[keras.Layer]:
        units = self.options.dense
        return [layer for _ in range(count) for layer in (layers.Dense(units, "relu"), layers.Dropout(rate))]

    def _branch(self, outputs: int) -> keras.Layer:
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
        seen = self.perception(to_float32(image) / 255, training=training)
        felt = self._with_dropout(self.measurement, speed[:, None] / self.options.max_speed, 2, training)
        joint = self.joint(tf.concat([seen, felt], -1), training=training)
        controls = tf.add_n(
            [
                to_float32(command[:, None] == index) * self._with_dropout(branch, joint, 1, training)
                for index, branch in enumerate(self.branches)
            ]
        )
        suggested = self._with_dropout(self.speed_branch, seen, 1, training)[:, 0]
        return controls, suggested * self.options.max_speed

    def facts(self) -> dict[str, Any]:
        """What it was taught, in any run: a layer that starts at zero stays so until it is."""

        def taught(stack: keras.Sequential) -> np.ndarray:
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
        if not self.options.agent_rules:
            return controls
        steer, throttle, brake = tf.unstack(controls, 3, -1)
        stalled = (speed < 2) & (suggested > 3)
        throttle += to_float32(stalled) * (5.6 - speed) / 25
        braking = ~stalled & (brake >= 0.1) & (brake >= throttle)
        return tf.stack(
            [steer, throttle * to_float32(braking | (speed <= 10)), brake * to_float32(braking)], -1
        )
