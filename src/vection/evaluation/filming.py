"""Letting an exported policy drive in the simulator, and filming what it sees."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from vection.core.tasks import Arrays
from vection.data.driving.simulator.environment import DrivingEnv
from vection.data.driving.simulator.trials import Trip, drive_routes
from vection.runtime.driving.model import DrivingModel


def film_routes(model: DrivingModel, seeds: Iterable[int], condition: str) -> Iterator[Trip]:
    """Let an export drive each seed's route in one of `trials.CONDITIONS`, and yield the filmed trips.

    The routes are driven one at a time, so that a caller need not hold all of their frames in memory.
    """

    def driver(envs: list[DrivingEnv]) -> Arrays:
        [env] = envs
        controls = model(**env.observe())
        return {name: np.array([value]) for name, value in controls._asdict().items()}

    for seed in seeds:
        yield from drive_routes(driver, [seed], condition, filmed=True)


def knows_the_simulator(model: DrivingModel) -> bool:
    """Tell whether an export's card shows that it was trained, or scored, in the simulator."""
    return "successRate" in model.card["metrics"] or _data_params(model).get("format") == "synthetic"


def training_condition(model: DrivingModel) -> str:
    """Return `traffic` if an export's card says that it was trained in traffic, and otherwise `empty`."""
    return "traffic" if _data_params(model).get("synthetic", {}).get("traffic") else "empty"


def _data_params(model: DrivingModel) -> dict[str, Any]:
    """Return the `data` settings that an exported model was trained with, or nothing if unknown."""
    return model.card.get("params", {}).get("data", {})
