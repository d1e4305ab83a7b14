"""The inputs and outputs of the three tasks: flow, scene flow and driving.

Several later layers have a `tasks.py` of their own, which lists that layer's parts for each task.
"""

from collections.abc import Callable, Container
from dataclasses import dataclass
from typing import Any

import numpy as np

from vection.core.console import VectionError

Row = dict[str, Any]
"""One line of a manifest. It holds a sample's `id`, its `scene`, its files and its numbers."""
Arrays = dict[str, np.ndarray]
"""A sample, a prediction or a batch, as arrays by name.

Ground truth has the same name as the output that it is for, and is NaN where it is unknown.
"""
Predict = Callable[[Arrays], Arrays]
"""A function that takes a model's inputs and returns its outputs."""
Figures = dict[str, Any]
"""Metrics by name. A value is a number, or a nested group of metrics."""
TAUGHT = "taught."
"""The prefix that marks a teacher model's label in a sample, as in `taught.flow`. It is not ground truth."""


@dataclass(frozen=True)
class Port:
    """The description of one input or output of a model.

    Attributes:
        dtype: the NumPy name of its type.
        shape: its axes after the batch axis. Each is a length, "height" or "width".
        meaning: a phrase for model cards and error messages, which includes the unit.
        along: for values in pixels, the side of the image along which each channel is measured.
        choices: for an enumeration, the word that each number stands for.
        limits: the least and the greatest possible value.
    """

    dtype: str
    shape: tuple[int | str, ...]
    meaning: str
    along: tuple[str, ...] = ()
    choices: tuple[str, ...] = ()
    limits: tuple[float, float] = (-np.inf, np.inf)

    def sized(self, height: int | None, width: int | None) -> tuple[int | None, ...]:
        """Return the port's shape for images of this height and width, without the batch axis."""
        sides = {"height": height, "width": width}
        return tuple(sides[axis] if isinstance(axis, str) else axis for axis in self.shape)

    def number(self, name: str, value: Any) -> float:
        """Check a value that a caller gave for a scalar port, and return it as a number.

        Args:
            name: the port's name, for the error message.
            value: a finite number; or for an enumeration, one of `choices` or its index.
        """
        if self.choices:
            index = self.choices.index(value) if value in self.choices else value
            if index not in range(len(self.choices)):
                raise VectionError(f"{name} must be one of {self.meaning}; not {value!r}")
            return int(index)
        if np.ndim(value) or np.asarray(value).dtype.kind not in "fiu" or not np.isfinite(value):
            raise VectionError(f"{name} must be a finite number ({self.meaning}), not {value!r}")
        return float(value)


def _image(meaning: str) -> Port:
    """Describe an input that is an 8-bit RGB image."""
    return Port("uint8", ("height", "width", 3), f"{meaning}, RGB")


@dataclass(frozen=True)
class Task:
    """The inputs and outputs that every model of one task has.

    Attributes:
        inputs: the ports that a model takes, by name.
        outputs: the ports that every model gives.
        optional: further outputs that only some networks give.
        tolerance: the greatest mean difference between an export and its model, in the outputs' units.
    """

    inputs: dict[str, Port]
    outputs: dict[str, Port]
    optional: dict[str, Port]
    tolerance: float

    @property
    def frames(self) -> tuple[str, ...]:
        """The names of the task's inputs that are images."""
        return tuple(name for name, port in self.inputs.items() if port.shape)

    def outputs_among(self, given: Container[str]) -> dict[str, Port]:
        """Return the task's required outputs, followed by the optional ones that are named in `given`."""
        return {**self.outputs, **{name: port for name, port in self.optional.items() if name in given}}


_PER_PIXEL = ("height", "width")
FLOW = Task(
    inputs={"frame1": _image("the first frame"), "frame2": _image("the second frame")},
    outputs={
        "flow": Port(
            "float32",
            (*_PER_PIXEL, 2),
            "(right, down) in pixels, from the first frame to the second",
            along=("width", "height"),
        )
    },
    optional={
        "confidence": Port(
            "float32", _PER_PIXEL, "0 to 1, the chance that the flow is within a pixel", limits=(0, 1)
        )
    },
    tolerance=0.01,
)
SCENEFLOW = Task(
    inputs={
        f"{side}{number}": _image(f"the {moment} {side} frame")
        for number, moment in ((1, "first"), (2, "second"))
        for side in ("left", "right")
    },
    outputs={
        "disparity1": Port("float32", _PER_PIXEL, "the first disparity, in pixels", along=("width",)),
        "disparity2": Port(
            "float32", _PER_PIXEL, "the second disparity, at left1's pixels", along=("width",)
        ),
        **FLOW.outputs,
    },
    optional={},
    tolerance=0.01,
)
COMMANDS = ("follow", "left", "right", "straight")
"""The directions that a driving model can be given, in the order of their numbers."""
MPH = 0.44704
"""One mile per hour, in m/s."""
KMH = 1 / 3.6
"""One kilometre per hour, in m/s."""
DRIVING = Task(
    inputs={
        "image": _image("the forward camera"),
        "speed": Port("float32", (), "in m/s", limits=(0, 150)),
        "command": Port("int32", (), "0 follow, 1 left, 2 right, 3 straight", choices=COMMANDS),
    },
    outputs={
        "steer": Port("float32", (), "-1 to 1, right positive", limits=(-1, 1)),
        "throttle": Port("float32", (), "0 to 1", limits=(0, 1)),
        "brake": Port("float32", (), "0 to 1", limits=(0, 1)),
    },
    optional={"predicted_speed": Port("float32", (), "in m/s, as the image alone suggests")},
    tolerance=0.001,
)
TASKS = {"flow": FLOW, "sceneflow": SCENEFLOW, "driving": DRIVING}


def one_at_a_time(task: str, predict_batch: Predict) -> Predict:
    """Wrap a function that predicts on batches, so that it takes and returns a single sample."""

    def predict(sample: Arrays) -> Arrays:
        """Predict on one sample, by adding a batch axis and removing it again."""
        outputs = predict_batch({name: sample[name][None] for name in TASKS[task].inputs})
        return {name: values[0] for name, values in outputs.items()}

    return predict
