"""Reading params.yaml, and saying in one line what is wrong with it."""

import difflib
import json
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any, ClassVar, Protocol, TypeVar

from pydantic import ValidationError

from vection.core import paths
from vection.core.console import VectionError, say, warn
from vection.params import own_code
from vection.params.migrations import check_params_version, migrate_params
from vection.params.published_keys import our_name_for
from vection.params.schema import Choice, Params
from vection.params.section import ADJUSTABLE, Section
from vection.params.yaml_file import read_yaml


class Configurable(Protocol):
    Options: ClassVar[type[Section]]


S = TypeVar("S", bound=Section)
V = TypeVar("V", bound=Configurable)


def load_params(path: Path = paths.PARAMS) -> Params:
    return to_params(read_yaml(path), path)


def to_params(values: object, path: Path) -> Params:
    """From the content of the file at `path`, in any format so far."""
    if not isinstance(values, dict):
        raise VectionError(f"{path} holds no settings. `vection use` lists complete files.")
    check_params_version(values, path)
    for loss in migrate_params(values):
        warn(f"{path}: {loss}")
    params = validate(Params, values, path)
    for key in params.data.model_extra or {}:
        if not own_code.is_option_key(key):
            raise VectionError(f"{path}: {_unknown(Params, ['data', key], ())}")
    return params


def choose(
    key: str, choice: Choice, table: Mapping[str, type[V]], base: type[V], stored: Mapping[str, Any] = {}
) -> tuple[type[V], Section]:
    """The variant that `choice` names and its options, once every built-in one's have been checked.

    Args:
        table: the built-in variants.
        base: what a class of the user's own must derive from.
        stored: as for `options_of`.
    """
    if own_code.is_own(choice.name):
        variant = own_code.load_class(f"{key}.name", choice.name, base)
    elif choice.name in table:
        variant = table[choice.name]
    else:
        raise VectionError(
            f"{paths.PARAMS}: {key}.name must be one of {', '.join(table)}, "
            f'not "{choice.name}". A class of your own in src/ is named module:Name.'
        )
    chosen = _option_key(choice.name, choice, table)
    for name, values in (choice.model_extra or {}).items():
        if name in table and name != chosen:
            validate(table[name].Options, {} if values is None else values, paths.PARAMS, (key, name))
        elif name != chosen and not own_code.is_option_key(name):
            hint = f"Options go under their variant's name, as in {key}.{chosen}.{name}."
            raise VectionError(
                f"{paths.PARAMS}: {key}.{name} is not a setting. {_guess(name, [*table, chosen]) or hint}"
            )
    return variant, options_of(variant, choice.name, key, choice, table, stored)


def options_of(
    variant: type[Configurable],
    name: str,
    key: str,
    section: Section,
    built_in: Collection[str] = (),
    stored: Mapping[str, Any] = {},
) -> Section:
    """The options of the variant called `name`, which stand in `section`, the value of `key`.

    Args:
        stored: those of the weights that it will get. Only an `ADJUSTABLE` one can be set to another value.
    """
    under = _option_key(name, section, built_in)
    values = (section.model_extra or {}).get(under)
    if isinstance(values := {} if values is None else values, dict):
        fields = {field.alias: field for field in variant.Options.model_fields.values()}
        kept = {option: value for option, value in stored.items() if option in fields}
        fixed = {option: value for option, value in kept.items() if ADJUSTABLE not in fields[option].metadata}
        for option in (option for option in fixed if values.get(option, fixed[option]) != fixed[option]):
            say(f"{key}.{under}.{option} is {json.dumps(fixed[option])}, as the stored model was trained")
        values = kept | values | fixed
    return validate(variant.Options, values, paths.PARAMS, (key, under))


def _option_key(name: str, section: Section, built_in: Collection[str]) -> str:
    keys = [key for key in own_code.option_keys(name) if key == name or key not in built_in]
    given = [key for key in keys if key in (section.model_extra or {})]
    if len(given) > 1:
        raise VectionError(
            f"{paths.PARAMS}: the options of {name} stand under {' and '.join(given)}. Keep one."
        )
    return (given or keys)[0]


def validate(schema: type[S], values: object, path: Path, prefix: tuple[str, ...] = ()) -> S:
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
    if "\xa0" in key or (isinstance(fault["input"], str) and "\xa0" in fault["input"]):
        return f"{key.strip()} has a no-break space. YAML needs ordinary spaces."
    if fault["type"] == "extra_forbidden":
        return _unknown(schema, parts, prefix)
    if fault["type"] == "missing":
        return f"{key} is missing"
    rule = fault["msg"].split(", unable")[0].split(", got")[0].split(" or instance of")[0]
    rule = rule.replace("Value error, ", "").replace("Input should", "must").replace("Tuple should", "must")
    rule = rule.replace("valid ", "").replace("a integer", "a whole number").replace("a tuple", "a list")
    if isinstance(fault["input"], dict | list) or rule.endswith("."):
        return f"{key} {rule}"
    return f"{key} {rule}, not {json.dumps(fault['input'], default=str)}"


def _unknown(schema: type[Section], parts: list[str], prefix: tuple[str, ...]) -> str:
    known = _keys(schema, parts[:-1])
    hint = f"There are: {', '.join(known) or 'none'}."
    return f"{'.'.join([*prefix, *parts])} is not a setting. {_guess(parts[-1], known) or hint}"


def _keys(schema: Any, location: list[str]) -> list[str]:
    fields = {field.alias: field.annotation for field in getattr(schema, "model_fields", {}).values()}
    return _keys(fields.get(location[0]), location[1:]) if location else list(fields)


def _guess(name: str, known: Iterable[str]) -> str:
    if published := our_name_for(name):
        return published
    spellings = {key.lower(): key for key in known}
    close = difflib.get_close_matches(name.lower(), spellings, 1)
    return f"Did you mean {spellings[close[0]]}?" if close else ""
