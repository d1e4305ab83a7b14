"""Errors of a driving policy against recorded controls."""

import numpy as np

from vection.core.tasks import COMMANDS, DRIVING, Arrays, Figures, Predict
from vection.metrics.flow.scores import known_mean

HEADLINES: tuple[str, ...] = ("steerMae",)
TURNING = 0.1
"""Steering beyond this is a turn. People's logs are mostly zero, which flatters any policy."""


def measure(sample: Arrays, prediction: Arrays, predict: Predict) -> dict[str, float]:
    """Measure one frame's absolute error of each recorded control, and note its command and steering."""
    recorded = (name for name in DRIVING.outputs if name in sample)
    line = {f"{name}Mae": float(abs(prediction[name] - sample[name])) for name in recorded}
    return line | {"command": int(sample["command"]), "steer": float(sample["steer"])}


def summarise(columns: Arrays) -> Figures:
    """Average each control's error over all frames and by command, and the steering's also over turns."""
    names = (f"{control}Mae" for control in DRIVING.outputs)
    errors = {name: columns[name] for name in names if name in columns}
    figures: Figures = {name: known_mean(values) for name, values in errors.items()}
    figures["steerMaeTurning"] = known_mean(errors["steerMae"][np.abs(columns["steer"]) > TURNING])
    for name, values in errors.items():
        figures[f"{name}ByCommand"] = {
            word: known_mean(values[columns["command"] == index]) for index, word in enumerate(COMMANDS)
        }
    return figures
