"""The three tasks: what their models take and give. Later layers each have a `tasks.py` with their part."""

from collections.abc import Callable, Container
from dataclasses import dataclass
from typing import Any

import numpy as np

from vection.core.console import VectionError

Row = dict[str, Any]
"""A line of a manifest: a sample's `id`, its `scene`, its files and its numbers."""
Arrays = dict[str, np.ndarray]
"""A sample, a prediction or a batch. Truth has the name of the output, and is NaN if unknown."""
Predict = Callable[[Arrays], Arrays]
"""From one sample to its prediction."""
Figures = dict[str, Any]
"""Numbers by name, or named groups of them."""
TAUGHT = "taught."
"""Before an output's name, in a sample: a teacher's label for it, which is not truth."""


@dataclass(frozen=True)
class Port:
    """An input or output of an export.

    Attributes:
        shape: without the batch axis.
        along: for values in pixels, the side along which each channel is measured.
        choices: for an enumeration, the name of each number.
        limits: the least and the greatest value.
    """

    dtype: str
    shape: tuple[int | str, ...]
    meaning: str
    along: tuple[str, ...] = ()
    choices: tuple[str, ...] = ()
    limits: tuple[float, float] = (-np.inf, np.inf)

    def sized(self, height: int | None, width: int | None) -> tuple[int | None, ...]:
        sides = {"height": height, "width": width}
        return tuple(sides[axis] if isinstance(axis, str) else axis for axis in self.shape)

    def number(self, name: str, value: Any) -> float:
        """A caller's value for a port without a shape. One of `choices` may be given by its word."""
        if self.choices:
            index = self.choices.index(value) if value in self.choices else value
            if index not in range(len(self.choices)):
                raise VectionError(f"{name} must be one of {self.meaning}; not {value!r}")
            return int(index)
        if np.ndim(value) or np.asarray(value).dtype.kind not in "fiu" or not np.isfinite(value):
            raise VectionError(f"{name} must be a finite number ({self.meaning}), not {value!r}")
        return float(value)


def _image(meaning: str) -> Port:
    return Port("uint8", ("height", "width", 3), f"{meaning}, RGB")


@dataclass(frozen=True)
class Task:
    """
    Attributes:
        optional: the outputs that only some networks give.
        tolerance: the mean difference that is allowed between an export and the model, in the outputs' units.
    """

    inputs: dict[str, Port]
    outputs: dict[str, Port]
    optional: dict[str, Port]
    tolerance: float

    @property
    def frames(self) -> tuple[str, ...]:
        """The inputs that are images."""
        return tuple(name for name, port in self.inputs.items() if port.shape)

    def outputs_among(self, given: Container[str]) -> dict[str, Port]:
        """Its outputs, and then those of its optional ones that are `given`."""
        return {**self.outputs, **{name: port for name, port in self.optional.items() if name in given}}


_MAP = ("height", "width")
FLOW = Task(
    {"frame1": _image("the first frame"), "frame2": _image("the second frame")},
    {
        "flow": Port(
            "float32", (*_MAP, 2), "(right, down) in pixels, from the first frame to the second", _MAP[::-1]
        )
    },
    {
        "confidence": Port(
            "float32", _MAP, "0 to 1, the chance that the flow is within a pixel", limits=(0, 1)
        )
    },
    tolerance=0.01,
)
SCENEFLOW = Task(
    {
        f"{side}{number}": _image(f"the {moment} {side} frame")
        for number, moment in ((1, "first"), (2, "second"))
        for side in ("left", "right")
    },
    {
        "disparity1": Port("float32", _MAP, "the first disparity, in pixels", ("width",)),
        "disparity2": Port("float32", _MAP, "the second disparity, at left1's pixels", ("width",)),
        **FLOW.outputs,
    },
    {},
    tolerance=0.01,
)
COMMANDS = ("follow", "left", "right", "straight")
MPH, KMH = 0.44704, 1 / 3.6
"""In m/s."""
DRIVING = Task(
    {
        "image": _image("the forward camera"),
        "speed": Port("float32", (), "in m/s", limits=(0, 150)),
        "command": Port("int32", (), "0 follow, 1 left, 2 right, 3 straight", choices=COMMANDS),
    },
    {
        "steer": Port("float32", (), "-1 to 1, right positive", limits=(-1, 1)),
        "throttle": Port("float32", (), "0 to 1", limits=(0, 1)),
        "brake": Port("float32", (), "0 to 1", limits=(0, 1)),
    },
    {"predicted_speed": Port("float32", (), "in m/s, as the image alone suggests")},
    tolerance=0.001,
)
TASKS = {"flow": FLOW, "sceneflow": SCENEFLOW, "driving": DRIVING}


def one_at_a_time(task: str, predict_batch: Predict) -> Predict:
    """From a predictor of batches to a predictor of single samples."""

    def predict(sample: Arrays) -> Arrays:
        outputs = predict_batch({name: sample[name][None] for name in TASKS[task].inputs})
        return {name: values[0] for name, values in outputs.items()}

    return predict
