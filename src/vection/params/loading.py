"""Reading params.yaml, and saying in one line what is wrong with it."""

import difflib
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, ClassVar, Protocol, TypeVar

import yaml
from pydantic import ValidationError

from vection import paths
from vection.console import VectionError
from vection.formats.text import read_text
from vection.params.schema import Choice, Params
from vection.params.section import Section

MAX_BYTES = 2**20


class Configurable(Protocol):
    Options: ClassVar[type[Section]]


S = TypeVar("S", bound=Section)
V = TypeVar("V", bound=Configurable)


def load_params(path: Path = paths.PARAMS) -> Params:
    try:
        values = yaml.safe_load(read_text(path, MAX_BYTES))
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else "?"
        raise VectionError(f"{path}, line {line}: not valid YAML: {error.problem}") from None
    except (yaml.YAMLError, RecursionError):
        raise VectionError(f"{path} is not valid YAML. `vection use` lists complete files.") from None
    if not isinstance(values, dict):
        raise VectionError(f"{path} holds no settings. `vection use` lists complete files.")
    return _validate(Params, values, path)


def choose(key: str, choice: Choice, table: Mapping[str, type[V]]) -> tuple[type[V], Section]:
    """The variant that `choice` names and its options, once every variant's have been checked."""
    if choice.name not in table:
        known = ", ".join(table)
        raise VectionError(f'{paths.PARAMS}: {key}.name must be one of {known}, not "{choice.name}"')
    options = {}
    for name, values in {choice.name: None, **(choice.model_extra or {})}.items():
        if name not in table:
            hint = f"Options go under their variant's name, as in {key}.{choice.name}.{name}."
            raise VectionError(
                f"{paths.PARAMS}: {key}.{name} is not a setting. {_guess(name, table) or hint}"
            )
        values = {} if values is None else values
        options[name] = _validate(table[name].Options, values, paths.PARAMS, (key, name))
    return table[choice.name], options[choice.name]


def _validate(schema: type[S], values: object, path: Path, prefix: tuple[str, ...] = ()) -> S:
    try:
        return schema.model_validate(values)
    except ValidationError as error:
        # A misspelt key is also a missing one; the misspelling is the news.
        fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        raise VectionError(f"{path}: {_explain(schema, fault, prefix)}") from None


def _explain(schema: type[Section], fault: Mapping[str, Any], prefix: tuple[str, ...]) -> str:
    # pydantic's locations also name the branches of unions, which are not keys.
    parts = [str(p) for p in fault["loc"] if "[" not in str(p) and p not in ("str", "constrained-int")]
    key = ".".join([*prefix, *parts])
    if fault["type"] == "extra_forbidden":
        guess = _guess(parts[-1], _keys(schema, parts[:-1]))
        return f"{key} is not a setting. {guess or 'docs/params.md lists them.'}"
    if fault["type"] == "missing":
        return f"{key} is missing"
    rule = fault["msg"].split(", unable")[0].split(", got")[0].split(" or instance of")[0]
    rule = rule.replace("Value error, ", "").replace("Input should", "must").replace("Tuple should", "must")
    rule = rule.replace("valid ", "").replace("a integer", "a whole number").replace("a tuple", "a list")
    if isinstance(fault["input"], dict | list):
        return f"{key} {rule}"
    return f"{key} {rule}, not {json.dumps(fault['input'], default=str)}"


def _keys(schema: Any, location: list[str]) -> list[str]:
    fields = {field.alias: field.annotation for field in getattr(schema, "model_fields", {}).values()}
    return _keys(fields.get(location[0]), location[1:]) if location else list(fields)


def _guess(name: str, known: Iterable[str]) -> str:
    spellings = {key.lower(): key for key in known}
    close = difflib.get_close_matches(name.lower(), spellings, 1)
    return f"Did you mean {spellings[close[0]]}?" if close else ""
