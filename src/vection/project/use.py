"""List the recipes, or make one of them the project's params.yaml: `vection use`."""

import shutil
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path

from vection.checkpoints.archive import how_to_make
from vection.core import paths
from vection.core.console import VectionError, say
from vection.formats.files import atomically
from vection.params.recipes import NEEDS, description, load_recipe, recipes
from vection.params.schema import Params


def list_recipes() -> None:
    """Print every recipe's name and description, grouped by the data that the user needs for it."""
    groups: dict[str, list[str]] = {title: [] for title in (*NEEDS.values(), "Your own")}
    ours = (paths.TEMPLATE / "recipes").resolve()
    for name, path in recipes().items():
        needs = None
        with suppress(VectionError):  # A half-written recipe is listed all the same.
            needs = load_recipe(name).values.get("needs") if path.resolve().parent == ours else None
        groups[NEEDS.get(str(needs), "Your own")].append(f"  {name:17} {description(path)}".rstrip())
    blocks = ["\n".join([f"{title}:", *lines]) for title, lines in groups.items() if lines]
    print("\n\n".join(blocks))


def use_recipe(name: str) -> None:
    """Write the recipe `name` to params.yaml, keeping a backup of the old file, and say what to do next."""
    recipe = load_recipe(name.removeprefix("recipes/").removesuffix(".yaml"))
    require_project()
    params = recipe.params
    file = recipe.chain[0]
    # A complete file of the user's is copied as it is, which keeps its layout and its comments.
    text = recipe.complete().encode() if recipe.values.keys() & {"extends", "needs"} else file.read_bytes()
    if paths.PARAMS.exists() and paths.PARAMS.read_bytes() != text:
        _back_up_params()
    with atomically(paths.PARAMS) as draft:
        draft.write_bytes(text)
    say(f"{paths.PARAMS} is now {file.stem}. {''.join(_advice(params))}Next: `dvc repro`.")


def _back_up_params() -> None:
    """Copy params.yaml to the first free name among params.yaml.backup, params.yaml.backup1 and so on."""
    candidates = (Path(f"{paths.PARAMS}.backup{number or ''}") for number in count())
    backup = next(path for path in candidates if not path.exists())
    shutil.copyfile(paths.PARAMS, backup)
    say(f"Your settings are saved in {backup}")


def _advice(params: Params) -> Iterator[str]:
    """Yield sentences about what the user must provide before these params can run: a model, or data."""
    data = params.data
    evaluate = params.evaluate
    way_to_make = params.init_from and how_to_make(params.init_from)
    if way_to_make:
        yield f"It starts from the model {params.init_from}. {way_to_make}.\n"
    if not data.prefer:
        if not data.only_synthetic:
            yield f"Put your data in {data.path}, or change data.path. "
        return

    from vection.data.downloads import directions, holds, missing  # The readers are slow to import.

    absent = missing(params.task, data)
    if absent:
        yield f"To train as published, download:{directions(absent, data.path)}\n"
    scored = evaluate.paper and evaluate.paper.format
    if scored and scored not in absent and not holds(params.task, evaluate.path, scored):
        yield f"To score as published, download:{directions([scored], evaluate.path)}\n"


def require_project() -> None:
    """Refuse to go on unless the current folder is the top of a project."""
    if not Path("dvc.yaml").is_file():
        raise VectionError(
            "there is no dvc.yaml here. Go to the project's top folder, or run `vection init DIR`."
        )
