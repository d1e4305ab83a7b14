"""Reading from a checkpoint the settings that its model was trained with."""

from pathlib import Path

from pydantic import ValidationError

from vection.checkpoints.archive import Checkpoint
from vection.core import paths
from vection.core.console import VectionError
from vection.params.loading import load_params
from vection.params.own_code import is_own
from vection.params.schema import Params


def settings_of(checkpoint: Checkpoint, path: Path) -> Params:
    """Read the params of the run that made a checkpoint, with the options that its model really had."""
    name = checkpoint.params["model"]["name"]
    if is_own(name) and not (paths.PARAMS.is_file() and load_params().model.name == name):
        raise VectionError(
            f"{path} holds a model of the class {name}, and a checkpoint never chooses code to run. "
            f"If that class is yours, set model.name to it in {paths.PARAMS}."
        )
    try:
        return Params.model_validate(checkpoint.params | {"model": {"name": name, name: checkpoint.options}})
    except ValidationError as error:
        key = ".".join(map(str, error.errors()[0]["loc"]))
        raise VectionError(
            f"{path} has a setting, {key}, that this vection cannot read. Upgrade it."
        ) from None
