"""`vection use`: choosing a recipe."""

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
    groups: dict[str, list[str]] = {title: [] for title in (*NEEDS.values(), "Your own")}
    ours = (paths.TEMPLATE / "recipes").resolve()
    for name, path in recipes().items():
        needs = None
        with suppress(VectionError):  # A half-written recipe is listed all the same.
            needs = load_recipe(name).values.get("needs") if path.resolve().parent == ours else None
        groups[NEEDS.get(str(needs), "Your own")].append(f"  {name:17} {description(path)}".rstrip())
    print(*("\n".join([f"{title}:", *lines]) for title, lines in groups.items() if lines), sep="\n\n")


def use_recipe(name: str) -> None:
    recipe = load_recipe(name.removeprefix("recipes/").removesuffix(".yaml"))
    require_project()
    params, [own, *_] = recipe.params, recipe.chain
    # A complete file of the user's keeps its own layout and comments.
    text = recipe.complete().encode() if recipe.values.keys() & {"extends", "needs"} else own.read_bytes()
    if paths.PARAMS.exists() and paths.PARAMS.read_bytes() != text:
        backup = next(path for n in count() if not (path := Path(f"{paths.PARAMS}.backup{n or ''}")).exists())
        shutil.copyfile(paths.PARAMS, backup)
        say(f"Your settings are saved in {backup}")
    with atomically(paths.PARAMS) as draft:
        draft.write_bytes(text)
    say(f"{paths.PARAMS} is now {own.stem}. {''.join(_needs(params))}Next: `dvc repro`.")


def _needs(params: Params) -> Iterator[str]:
    data, evaluate = params.data, params.evaluate
    if params.init_from and (way := how_to_make(params.init_from)):
        yield f"It starts from the model {params.init_from}. {way}.\n"
    if not data.prefer:
        yield "" if data.only_synthetic else f"Put your data in {data.path}, or change data.path. "
        return
    from vection.data.downloads import directions, holds, missing  # The readers are slow to import.

    if absent := missing(params.task, data):
        yield f"To train as published, download:{directions(absent, data.path)}\n"
    scored = evaluate.paper and evaluate.paper.format
    if scored and scored not in absent and not holds(params.task, evaluate.path, scored):
        yield f"To score as published, download:{directions([scored], evaluate.path)}\n"


def require_project() -> None:
    if not Path("dvc.yaml").is_file():
        raise VectionError(
            "there is no dvc.yaml here. Go to the project's top folder, or run `vection init DIR`."
        )
