"""Write the recipe of an imported model."""

from typing import Any

import yaml

from vection.importers.system import System
from vection.params.recipes import Recipe, load_recipe, merged

_WITHOUT_TRAINING = {
    "iterations": 0,
    "data.format": "synthetic",  # The pipeline needs samples, and these need no download.
    "data.mix": [],
    "data.prefer": None,
    "evaluate.paper": None,  # Its figures are of the recipe's stage, and the weights may be of another.
    "data.synthetic.scenes": 100,
}
"""The changes that make a recipe score and export its starting weights without training them."""


def recipe_for(system: System, name: str) -> tuple[Recipe, str]:
    """Return the recipe for the imported model `name`, and the text to save as recipes/NAME.yaml.

    It extends the system's published recipe, and scores and exports the weights without training them.
    """
    changes = {"extends": system.recipe} | nested({"initFrom": name, **_WITHOUT_TRAINING, **system.changes})
    text = (
        f"# {system.title} with the imported weights in models/{name}, scored and exported as it is.\n"
        "# To fine-tune it, set iterations, a lower baseLR, data.format: auto, and data.path.\n"
        + yaml.safe_dump(changes, sort_keys=False, default_flow_style=None)
    )
    return load_recipe(system.recipe, None).changed(changes), text


def nested(settings: dict[str, Any]) -> dict[str, Any]:
    """Turn settings by dotted key, such as `{"data.path": x}`, into sections: `{"data": {"path": x}}`."""
    sections: dict[str, Any] = {}
    for key, value in settings.items():
        for part in reversed(key.split(".")):
            value = {part: value}
        sections = merged(sections, value)
    return sections
