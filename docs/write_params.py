"""Rewrite the lists in params.md from the schema: `python -m docs.write_params`."""

import json
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from vection.core.tasks import TASKS
from vection.models.tasks import LOSSES, MODELS
from vection.params.schema import Choice, Params
from vection.params.section import ADJUSTABLE, Section

PAGE = Path(__file__).with_name("params.md")
DEFAULTS = "## Defaults\n"
OPTIONS = """
## Options

They stand under their variant's name, as in `model.raft.small`, so `-S model.name=pwcnet` alone is valid.
A star marks those that you may change on a [stored model](experiments.md#start-from-another-run).
"""


def _fields(section: type[Section], prefix: str = "") -> Iterator[tuple[str, FieldInfo]]:
    for field in section.model_fields.values():
        if isinstance(field.default, Section) and not field.description:
            yield from _fields(type(field.default), f"{prefix}{field.alias}.")
        elif field.annotation is not Choice:
            yield f"{prefix}{field.alias}", field


def _entry(key: str, field: FieldInfo) -> str:
    default = (
        "required" if field.is_required() else json.dumps(to_jsonable_python(field.default, by_alias=True))
    )
    return f"`{key}`" + "\\*" * (ADJUSTABLE in field.metadata) + f" ({default})".replace('"', "")


def _defaults() -> Iterator[str]:
    for section, fields in groupby(_fields(Params), lambda item: item[0][: item[0].find(".") + 1]):
        entries = ", ".join(_entry(key.removeprefix(section), field) for key, field in fields)
        yield f"- **{section[:-1] or 'At the top'}**: {entries}\n"


def _options() -> Iterator[str]:
    """An option that several variants share is explained under the first."""
    explained = set()
    for task in TASKS:
        yield f"\n### `task: {task}`\n"
        for kind, table in (("model", MODELS[task]), ("loss", LOSSES[task])):
            for name, variant in table.items():
                lines = {key: f"- {_entry(key, x)}: {x.description}\n" for key, x in _fields(variant.Options)}
                shared = ", ".join(f"`{key}`" for key in lines if lines[key] in explained)
                yield f"\n**{kind}.{name}**" + (f": {shared} as above\n" if shared else "\n")
                if new := [line for line in lines.values() if line not in explained]:
                    yield "".join(["\n", *new])
                explained.update(new)


def page() -> str:
    introduction = PAGE.read_text("utf-8").partition(DEFAULTS)[0]
    return "".join([introduction, DEFAULTS, "\n", *_defaults(), OPTIONS, *_options()])


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
