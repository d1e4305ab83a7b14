"""How each task's predictions are scored and drawn."""

from collections.abc import Mapping
from typing import Protocol

import numpy as np

from vection.core.tasks import Arrays, Figures, Predict
from vection.metrics.driving import pictures as driving_pictures
from vection.metrics.driving import scores as driving
from vection.metrics.flow import pictures as flow_pictures
from vection.metrics.flow import scores as flow
from vection.metrics.sceneflow import pictures as sceneflow_pictures
from vection.metrics.sceneflow import scores as sceneflow


class Scores(Protocol):
    """What a task's module of scores must provide."""

    HEADLINES: tuple[str, ...]
    """The first of these figures that exists ranks samples and checkpoints. Lower is better."""

    def measure(self, sample: Arrays, prediction: Arrays, predict: Predict) -> dict[str, float]:
        """Measure one sample's prediction, for its line in `samples.csv`. It may call `predict` again."""

    def summarise(self, columns: Arrays) -> Figures:
        """Combine many samples' measurements into figures. A column is NaN where a sample lacks it."""


class Pictures(Protocol):
    """What a task's module of pictures must provide."""

    def draw(self, sample: Arrays, prediction: Arrays) -> Arrays:
        """Draw a sample and its prediction, as RGB pictures keyed by their captions."""

    def draw_batch(self, batch: Arrays) -> np.ndarray:
        """Draw a batch of training examples as one RGB picture."""


SCORES: dict[str, Scores] = {"flow": flow, "sceneflow": sceneflow, "driving": driving}
PICTURES: dict[str, Pictures] = {
    "flow": flow_pictures,
    "sceneflow": sceneflow_pictures,
    "driving": driving_pictures,
}


def headline(task: str, figures: Mapping[str, object]) -> str | None:
    """Choose the name of the figure to rank by: the task's most preferred one among `figures`, if any."""
    return next((name for name in SCORES[task].HEADLINES if name in figures), None)
