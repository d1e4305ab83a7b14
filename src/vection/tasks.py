"""What a task must provide. The shared code asks for these parts and names no task.

A task is a package with four modules, so that each stage imports, and depends on, only what it
uses. `data` and `scoring` do not import TensorFlow.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, cast

import numpy as np

if TYPE_CHECKING:
    import pandas as pd

    from vection.datasets.layout import Layout
    from vection.datasets.manifest import Manifest
    from vection.params.schema import DataParams, Params
    from vection.training.loss import Loss
    from vection.training.network import Network

TASKS = ("flow", "sceneflow", "driving")

Row = dict[str, Any]
"""A line of a manifest: a sample's `id`, its `scene`, its files and its numbers."""
Arrays = dict[str, np.ndarray]
"""A sample, a prediction or a batch. Truth has the name of the output, and is NaN if unknown."""
Predict = Callable[[Arrays], Arrays]
"""From one sample to its prediction."""
Figures = dict[str, Any]
"""Numbers by name, or named groups of them."""


@dataclass(frozen=True)
class Port:
    """An input or output of an export.

    Attributes:
        shape: without the batch axis.
        along: for values in pixels, the side along which each channel is measured.
        choices: for an enumeration, the name of each number.
    """

    dtype: str
    shape: tuple[int | str, ...]
    meaning: str
    along: tuple[str, ...] = ()
    choices: tuple[str, ...] = ()

    def sized(self, height: int | None, width: int | None) -> tuple[int | None, ...]:
        sides = {"height": height, "width": width}
        return tuple(sides[axis] if isinstance(axis, str) else axis for axis in self.shape)


def image_port(meaning: str) -> Port:
    return Port("uint8", ("height", "width", 3), f"{meaning}, RGB")


@dataclass(frozen=True)
class Findings:
    """What a task adds to an evaluation, beyond the figures on the samples."""

    figures: Figures = field(default_factory=dict)
    baselines: dict[str, Figures] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    pictures: list[tuple[str, np.ndarray]] = field(default_factory=list)
    clips: list[tuple[str, Path]] = field(default_factory=list)


class Signature(Protocol):
    """The task's package itself."""

    INPUTS: Mapping[str, Port]
    OUTPUTS: Mapping[str, Port]
    TOLERANCE: float
    """The mean difference that is allowed between an export and the model, in the outputs' units."""


class Data(Protocol):
    LAYOUTS: Mapping[str, "Layout"]
    """By their name in `data.format`, in the order in which `auto` tries them."""
    FRAMES: tuple[str, ...]
    """The manifest's columns that name images."""
    FILES: tuple[str, ...]
    """Those, and every other column that names a file."""

    def generate(self, data: "DataParams", folder: Path) -> list[Row]:
        """Generated samples, each with its `split`. Any files go in `folder`."""

    def load(self, row: Row, labels: bool = True) -> Arrays:
        """Read and check a sample. Without `labels`, no truth is read."""


class Learning(Protocol):
    MODELS: Mapping[str, type["Network"]]
    LOSSES: Mapping[str, type["Loss"]]

    def example(self, sample: Arrays, rng: np.random.Generator, params: "Params") -> Arrays:
        """Augment a sample. Every example has the same keys and shapes."""

    def balance(self, table: "pd.DataFrame", params: "Params") -> list[np.ndarray]:
        """Classes to draw equally often: a label for each sample, at each level of nesting."""

    def show(self, batch: Arrays) -> np.ndarray:
        """A picture of a batch."""


class Scoring(Protocol):
    HEADLINES: tuple[str, ...]
    """The first of these figures that exists ranks samples and checkpoints. Lower is better."""

    def measure(self, sample: Arrays, prediction: Arrays, predict: Predict) -> dict[str, float]:
        """A sample's line in `samples.csv`."""

    def summarise(self, table: "pd.DataFrame") -> Figures:
        """The figures for many such lines."""

    def draw(self, sample: Arrays, prediction: Arrays) -> Arrays:
        """RGB pictures, by caption."""


class Evaluation(Protocol):
    MEANINGS: Mapping[str, str]
    """What each figure is, for the report."""

    def builtin(self, folder: Path) -> list[Row]:
        """Any real samples that need no download, written to `folder`. They share one `scene`."""

    def baselines(self, trained_on: "Manifest") -> dict[str, Predict]: ...

    def findings(
        self, predict_batch: Predict, figures: Figures, params: "Params", folder: Path
    ) -> Findings: ...


def signature(task: str) -> Signature:
    return cast(Signature, import_module(f"vection.{task}"))


def data(task: str) -> Data:
    return cast(Data, import_module(f"vection.{task}.data"))


def learning(task: str) -> Learning:
    return cast(Learning, import_module(f"vection.{task}.learning"))


def scoring(task: str) -> Scoring:
    return cast(Scoring, import_module(f"vection.{task}.scoring"))


def evaluation(task: str) -> Evaluation:
    return cast(Evaluation, import_module(f"vection.{task}.evaluation"))


def headline(task: str, figures: Mapping[str, Any]) -> str | None:
    """The name of the figure to rank by."""
    return next((name for name in scoring(task).HEADLINES if name in figures), None)


def one_at_a_time(task: str, predict_batch: Predict) -> Predict:
    """From a predictor of batches to a predictor of single samples."""
    inputs = signature(task).INPUTS

    def predict(sample: Arrays) -> Arrays:
        outputs = predict_batch({name: sample[name][None] for name in inputs})
        return {name: values[0] for name, values in outputs.items()}

    return predict
