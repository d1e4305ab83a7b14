"""Find, merge and write out recipes: named sets of params, built in or in a project's `recipes/`.

A recipe that `extends` another holds only what differs, and its sections are merged key by key into the
other's. There is one exception: if it gives a `name` in `model`, `loss` or `paper`, that section is used
as it is written, and nothing of the other recipe's section is kept.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from pydantic.fields import FieldInfo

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
"""The recipe that a new project starts with."""
NEEDS = {
    "nothing": "With no data",
    "footage": "With footage that has no labels",
    "labels": "With labelled pairs",
    "log": "With a driving log",
    "dataset": "With a public dataset and a GPU",
}
"""The heading in `vection use` for each value of a recipe's `needs`, which says what the user must have."""
_REPLACED_IF_NAMED = ("model", "loss", "paper")
"""A change that gives one of these sections a `name` replaces the section, as its old keys may not fit."""
_COMMENT_COLUMN = 24
"""In a written params.yaml, comments start after this many characters, where the line is short enough."""
_KEY_AND_REMARK = re.compile(r"(?m)^( *)(\w+):.*?(?: # (.*?))?\r?$")
"""Matches a line of YAML, and captures its indentation, its key and any comment at its end."""


@dataclass(frozen=True)
class Recipe:
    """A recipe's settings, merged with those of the recipes that it extends.

    Attributes:
        chain: the recipe's own file, followed by each file that it extends, nearest first.
        values: the merged settings, not yet checked.
    """

    chain: list[Path]
    values: dict[str, Any]

    @property
    def params(self) -> Params:
        """The recipe's settings, checked and with defaults filled in."""
        settings = {key: value for key, value in self.values.items() if key not in ("extends", "needs")}
        return to_params(settings, self.chain[0])

    def changed(self, changes: dict[str, Any]) -> "Recipe":
        """Return a copy of the recipe with these nested settings merged into it."""
        return Recipe(self.chain, merged(self.values, changes))

    def complete(self) -> str:
        """Return the text of a params.yaml that spells out every setting of the recipe's task.

        Each key has a comment: the recipe's own if it has one, and otherwise the schema's description.
        """
        params = self.params
        remarks: dict[str, str] = {}
        for path in reversed(self.chain):
            remarks |= _remarks(read_text(path))
        lines = _lines(params, params.model_dump(mode="json"), params.task, remarks)
        return "\n".join([f"# {description(self.chain[0])}", *lines, ""])


def recipes(project: Path | None = Path()) -> dict[str, Path]:
    """Map the name of every recipe to its file.

    A recipe in the folder `project` hides a built-in one of the same name. With None, only the built-in
    recipes are listed.
    """
    roots = [paths.TEMPLATE, project] if project else [paths.TEMPLATE]
    found = {path.stem: path for root in roots for path in files(root / "recipes", {".yaml"})}
    return dict(sorted(found.items()))


def description(path: Path) -> str:
    """Return a recipe's description, which is the comment on its first line; or "" if there is none."""
    first = read_text(path).partition("\n")[0].strip()
    return first.lstrip("# ") if first.startswith("#") else ""


def load_recipe(name: str, project: Path | None = Path(), children: tuple[Path, ...] = ()) -> Recipe:
    """Read a recipe, and merge it with those that it extends.

    A project's recipe may extend the built-in recipe of the same name.

    Args:
        name: the recipe's file name, without `.yaml`.
        project: the folder whose `recipes/` is searched first, or None for only the built-in recipes.
        children: the files whose `extends` led here, which reveal a cycle. Only the recursion passes this.
    """
    known = recipes(project)
    where = f"{children[-1]}: extends: " if children else ""
    if name not in known:
        raise VectionError(f'{where}there is no recipe "{name}"; there are: {", ".join(known)}')
    if known[name] in children:
        if project is None or name not in recipes(None):
            raise VectionError(f"{where}{name} extends this recipe in turn")
        return load_recipe(name, None, children)
    path = known[name]
    values = read_yaml(path)
    if not isinstance(values, dict):
        raise VectionError(f"{path} holds no settings. `vection use` lists complete files.")
    if "extends" not in values:
        return Recipe([path], values)
    # A built-in recipe always extends a built-in one, even if the project has its own of that name.
    within = None if path.is_relative_to(paths.TEMPLATE / "recipes") else project
    base = load_recipe(str(values["extends"]).removesuffix(".yaml"), within, (*children, path))
    return Recipe([path, *base.chain], merged(base.values, values))


def merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Merge the nested settings `changes` into a copy of `base`, as when one recipe extends another."""
    result = dict(base)
    for key, value in changes.items():
        both_are_sections = isinstance(value, dict) and isinstance(base.get(key), dict)
        if both_are_sections and not (key in _REPLACED_IF_NAMED and "name" in value):
            result[key] = merged(base[key], value)
        else:
            result[key] = value
    return result


def _remarks(text: str) -> dict[str, str]:
    """Collect the comments at the ends of a YAML file's lines, by dotted key."""
    remarks = {}
    key_at_depth: dict[int, str] = {}
    for indent, key, remark in _KEY_AND_REMARK.findall(text):
        key_at_depth = {depth: name for depth, name in key_at_depth.items() if depth < len(indent)}
        key_at_depth[len(indent)] = key
        if remark:
            remarks[".".join(key_at_depth.values())] = remark
    return remarks


def _lines(
    section: Section | None, values: dict[str, Any], task: str, remarks: dict[str, str], prefix: str = ""
) -> Iterator[str]:
    """Yield the commented lines of YAML for one section of params.yaml, and for the sections inside it.

    Args:
        section: the checked section, or None for a variant's options, whose schema is not known here.
        values: the section's values, as plain data.
        task: settings that only other tasks read are left out, unless they were changed.
        remarks: comments by dotted key. They take the place of the schema's descriptions.
        prefix: the section's dotted key and a final dot, or "" for the whole file.
    """
    fields = type(section).model_fields if section else {}
    attributes = {field.alias: name for name, field in fields.items()}
    indent = "  " * prefix.count(".")
    for key, value in values.items():
        field = fields[attributes[key]] if key in attributes else None
        checked = getattr(section, attributes[key]) if field else None
        if field and checked == field.default and _is_for_another_task(field, task):
            continue

        is_section = isinstance(value, dict) and bool(value)
        line = indent + (f"{key}:" if is_section else _on_one_line(key, value))
        remark = remarks.get(prefix + key) or (field and field.description)
        if remark:
            line = f"{line} ".ljust(_COMMENT_COLUMN) + f"# {remark.replace('`', '')}"
        if is_section and not prefix:
            yield ""
        yield line
        if is_section:
            inner = checked if isinstance(checked, Section) else None
            yield from _lines(inner, value, task, remarks, f"{prefix}{key}.")


def _is_for_another_task(field: FieldInfo, task: str) -> bool:
    """Tell whether a setting applies only to some task other than `task`."""
    return any(other in field.metadata for other in TASKS if other != task)


def _on_one_line(key: str, value: Any) -> str:
    """Write `key: value` as one line of YAML, with any list in brackets."""
    in_braces = yaml.safe_dump({key: value}, default_flow_style=True, width=10**6, sort_keys=False)
    return in_braces.strip()[1:-1]
