"""Augmenting a driving sample into a training example, and balancing the samples."""

from collections.abc import Container

import numpy as np
import pandas as pd

from vection.core.console import VectionError
from vection.core.tasks import COMMANDS, DRIVING, Arrays
from vection.data.augment.photometric import recolour
from vection.data.driving.framing import InputFraming
from vection.params.schema import Params

_UNKNOWN = np.array(np.nan, np.float32)


def example(
    sample: Arrays, rng: np.random.Generator, params: Params, reads: Container[str] | None = None
) -> Arrays:
    """Crop, resize and recolour a driving sample's image, and pass on its numbers. A missing number is NaN.

    There is no geometric augmentation, because a shifted or mirrored road would need other controls.
    """
    framing = InputFraming.model_validate(params.model.options, extra="ignore")
    [image] = recolour([framing.apply(sample["image"])], rng, params.augment)
    names = ("speed", "command", *DRIVING.outputs, "measuredSpeed")
    return {"image": image} | {name: sample.get(name, _UNKNOWN) for name in names}


def balance(table: pd.DataFrame, params: Params) -> list[np.ndarray]:
    """Label each sample with the classes that training draws equally often.

    Returns:
        Two arrays of [samples] indices: the group of its command, and the bin of its steering.
    """
    options = params.augment.balance
    groups: dict[str, int] = {name: index for index, group in enumerate(options.groups) for name in group}
    if sorted(name for group in options.groups for name in group) != sorted(COMMANDS):
        raise VectionError(
            f"params.yaml: augment.balance.groups must hold each of {', '.join(COMMANDS)} once"
        )
    commands = table["command"].fillna(0).to_numpy(int) if "command" in table else np.zeros(len(table), int)
    return [
        np.array([groups[name] for name in COMMANDS])[commands],
        np.digitize(table["steer"], sorted(options.bins)),
    ]
