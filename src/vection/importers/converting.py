"""Convert a published checkpoint into a kept model, models/NAME, and its recipe, recipes/NAME.yaml."""

import hashlib
import re
from contextlib import nullcontext
from pathlib import Path

import numpy as np

from vection.checkpoints.archive import Checkpoint, History, write_checkpoint
from vection.core import paths
from vection.core.console import VectionError, say, some, warn
from vection.experiments.keep import new_model_folder, versioned
from vection.formats.files import atomically
from vection.importers.hyperparams import import_hyperparams
from vection.importers.reading import read_tensors
from vection.importers.recipe import recipe_for
from vection.importers.system import System, recognise
from vection.importers.tensors import Tensors
from vection.params.schema import Params


def import_checkpoint(file: Path, name: str) -> None:
    """Import a published checkpoint as the model and the recipe `name`. If it fails, nothing is written.

    A `.json` file is taken for UnsupFlownet's settings, and becomes only a recipe.
    """
    if file.suffix.lower() == ".json":
        import_hyperparams(file, _new_recipe_path(name))
        return
    folder = new_model_folder(name)
    recipe = _new_recipe_path(name)
    tensors = read_tensors(file)
    system = recognise(tensors)
    settings, text = recipe_for(system, name)
    checkpoint = convert(system, tensors, settings.params)

    in_project = Path("dvc.yaml").is_file()
    versioning = versioned(folder) if in_project else nullcontext()
    with versioning, atomically(recipe) as recipe_draft, atomically(folder) as draft:
        recipe_draft.write_text(text, "utf-8")
        draft.mkdir()
        write_checkpoint(draft / paths.KEPT_CHECKPOINT, checkpoint)
    count = sum(values.size for values in checkpoint.weights.values())
    say(f"Imported {system.title} ({count:,} weights) as {folder}, with {recipe}. {system.terms}")
    if in_project:
        say(f"Next: `vection use {recipe.stem} && dvc repro`, or `vection export {name} -o DIR`.")
    else:
        say(f"Next: `vection export {name} -o DIR`. To score or fine-tune it, import it in a project.")


def _new_recipe_path(name: str) -> Path:
    """Return the path for the recipe `name`, after checking that the name is valid and still free."""
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise VectionError(f'"{name}" cannot name a recipe. Use letters, digits, "-" and "_".')
    recipe = Path(f"recipes/{name}.yaml")
    if recipe.exists() and recipe.parent.samefile(paths.TEMPLATE / "recipes"):
        # In vection's own checkout, the built-in recipes lie in the same folder.
        recipe = recipe.with_stem(f"{name}-imported")
    if recipe.exists():
        raise VectionError(f"{recipe} already exists. Choose another name, such as {name}-imported.")
    return recipe


def convert(system: System, tensors: Tensors, params: Params) -> Checkpoint:
    """Build the network that `params` describe, and return a step-0 checkpoint with the imported weights."""
    # This starts TensorFlow, which the error about an unknown file should not wait for.
    from vection.models.building import build_model

    model = build_model(params)
    shapes = {name: tuple(variable.shape) for name, variable in model.named_weights().items()}
    weights = system.convert(tensors, shapes)
    assert {name: values.shape for name, values in weights.items()} == shapes, f"{system.title}'s mapping"
    extra = [name for name in tensors.untaken() if not re.fullmatch(system.unused, name)]
    if extra:
        warn(
            f"{tensors.path} also has {some(extra)}, which {system.title} does not use. "
            "If they belong to a changed network, the results will differ from its own."
        )
    return Checkpoint(
        step=0,
        params=params.model_dump(mode="json"),
        history=History(source=_provenance(system, tensors.path)),
        weights={name: np.asarray(weights[name], np.float32, order="C") for name in shapes},
        state=[],
        seen=np.empty(0, np.uint64),
        options=model.options.model_dump(mode="json"),
    )


def _provenance(system: System, file: Path) -> dict[str, str]:
    """Describe where imported weights came from, for the model card: the system, its terms and the file.

    For a TensorFlow checkpoint, `file` is its index, which holds a checksum of each tensor.
    """
    with file.open("rb") as opened:
        sha256 = hashlib.file_digest(opened, "sha256").hexdigest()
    about = {"system": system.title, "origin": system.origin, "terms": system.terms}
    return about | {"file": file.name, "sha256": sha256}
