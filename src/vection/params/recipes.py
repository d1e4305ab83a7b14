"""Recipes: named settings, from the package or a project's `recipes/`.

One that `extends` another holds only what differs. Its sections merge into the other's, except that a
`model`, a `loss` or a `paper` with a `name` replaces the other's whole.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from vection.core import paths
from vection.core.console import VectionError
from vection.core.tasks import TASKS
from vection.formats.files import files
from vection.formats.text import read_text
from vection.params.loading import to_params
from vection.params.schema import Params
from vection.params.section import Section
from vection.params.yaml_file import read_yaml

DEFAULT = "scout"
NEEDS = {
    "nothing": "With no data",
    "footage": "With footage that has no labels",
    "labels": "With labelled pairs",
    "log": "With a driving log",
    "dataset": "With a public dataset and a GPU",
}
"""What a recipe's `needs` may say that its user has."""


@dataclass(frozen=True)
class Recipe:
    """
    Attributes:
        chain: its file, and then each that it extends.
        values: their settings, merged.
    """

    chain: list[Path]
    values: dict[str, Any]

    @property
    def params(self) -> Params:
        return to_params(
            {k: v for k, v in self.values.items() if k not in ("extends", "needs")}, self.chain[0]
        )

    def changed(self, changes: dict[str, Any]) -> "Recipe":
        return Recipe(self.chain, merged(self.values, changes))

    def complete(self) -> str:
        """A params.yaml with every key of its task, and each one's meaning or the recipe's own remark."""
        params, remarks = self.params, dict[str, str]()
        for path in reversed(self.chain):
            remarks |= _remarks(read_text(path))
        lines = _lines(params, params.model_dump(mode="json"), params.task, remarks)
        return "\n".join([f"# {description(self.chain[0])}", *lines, ""])


def recipes(project: Path | None = Path()) -> dict[str, Path]:
    """The package's recipes by name; and the `project`'s own, which take precedence."""
    roots = [paths.TEMPLATE, *([project] if project else [])]
    return dict(
        sorted({path.stem: path for root in roots for path in files(root / "recipes", {".yaml"})}.items())
    )


def description(path: Path) -> str:
    first = read_text(path).partition("\n")[0].strip()
    return first.lstrip("# ") if first.startswith("#") else ""


def load_recipe(name: str, project: Path | None = Path(), children: tuple[Path, ...] = ()) -> Recipe:
    """A project's recipe may extend the package's of the same name. `children` are those that led here."""
    known, where = recipes(project), f"{children[-1]}: extends: " if children else ""
    if name not in known:
        raise VectionError(f'{where}there is no recipe "{name}"; there are: {", ".join(known)}')
    if known[name] in children:
        if project is None or name not in recipes(None):
            raise VectionError(f"{where}{name} extends this recipe in turn")
        return load_recipe(name, None, children)
    if not isinstance(values := read_yaml(path := known[name]), dict):
        raise VectionError(f"{path} holds no settings. `vection use` lists complete files.")
    if "extends" not in values:
        return Recipe([path], values)
    # The package's recipes build on one another, whatever a project has put in their place.
    within = None if path.is_relative_to(paths.TEMPLATE / "recipes") else project
    base = load_recipe(str(values["extends"]).removesuffix(".yaml"), within, (*children, path))
    return Recipe([path, *base.chain], merged(base.values, values))


def merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    result = dict(base)
    for key, value in changes.items():
        both = isinstance(value, dict) and isinstance(base.get(key), dict)
        whole = not both or (key in ("model", "loss", "paper") and "name" in value)
        result[key] = value if whole else merged(base[key], value)
    return result


def _remarks(text: str) -> dict[str, str]:
    """The comments at the ends of lines, by dotted key."""
    found, keys = dict[str, str](), dict[int, str]()
    for indent, key, remark in re.findall(r"(?m)^( *)(\w+):.*?(?: # (.*?))?\r?$", text):
        keys = {depth: name for depth, name in keys.items() if depth < len(indent)} | {len(indent): key}
        found |= {".".join(keys.values()): remark} if remark else {}
    return found


def _lines(
    section: Section | None, values: dict[str, Any], task: str, remarks: dict[str, str], prefix: str = ""
) -> Iterator[str]:
    """`section` is the model of `values`, unless they are the options of a variant."""
    fields = (
        {field.alias: (getattr(section, name), field) for name, field in type(section).model_fields.items()}
        if section
        else {}
    )
    for key, value in values.items():
        (own, field), indent = fields.get(key, (None, None)), "  " * prefix.count(".")
        if field and own == field.default and any(other in field.metadata for other in TASKS.keys() - {task}):
            continue
        nested = isinstance(value, dict) and bool(value)
        braced = yaml.safe_dump({key: value}, default_flow_style=True, width=10**6, sort_keys=False)
        line = indent + (f"{key}:" if nested else braced.strip()[1:-1])
        remark = remarks.get(prefix + key) or (field and field.description)
        line = f"{line:23} # {remark.replace('`', '')}" if remark else line
        yield f"\n{line}" if nested and not prefix else line
        if nested:
            yield from _lines(
                own if isinstance(own, Section) else None, value, task, remarks, f"{prefix}{key}."
            )
