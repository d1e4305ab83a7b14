"""Reading the checkpoints of earlier releases."""

from collections.abc import Collection
from typing import Any

import numpy as np

from vection.params.migrations import migrate_params


def migrate_checkpoint(about: dict[str, Any]) -> None:
    """Bring a checkpoint's metadata up to the present format, in place.

    Format 1 had neither `precision` nor `options`.
    """
    migrate_params(about["params"])
    model = about["params"]["model"]
    about.setdefault("options", model.get(model["name"]) or {})
    about.setdefault("precision", None)


def named_weights(
    weights: dict[str, np.ndarray], version: int, names: Collection[str]
) -> dict[str, np.ndarray]:
    """Return a checkpoint's weights by name.

    Format 1 only numbered them, in the order of the model's `names`. Later formats are returned unchanged.
    """
    numbered = version == 1 and len(weights) == len(names)
    return dict(zip(names, weights.values(), strict=True)) if numbered else weights
