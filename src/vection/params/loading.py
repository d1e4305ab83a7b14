"""Read params.yaml, and say in one line what is wrong with it.

A "variant" here is one of the classes that a setting such as `model.name` or `loss.name` can choose.
"""

import difflib
import json
from collections.abc import Collection, Iterable, Mapping, Sequence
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
    """A class that params.yaml can choose by name, and whose `Options` are the schema of its settings."""

    Options: ClassVar[type[Section]]


S = TypeVar("S", bound=Section)
V = TypeVar("V", bound=Configurable)

_NO_BREAK_SPACE = "\xa0"
"""It comes with text that was copied from a web page, and looks like an ordinary space."""
_REWORDINGS = {
    "Value error, ": "",
    "Input should": "must",
    "Tuple should": "must",
    "valid ": "",
    "a integer": "a whole number",
    "a tuple": "a list",
}
"""Our words for pydantic's. They are applied in this order."""


def load_params(path: Path = paths.PARAMS) -> Params:
    """Read and check a params file."""
    return to_params(read_yaml(path), path)


def to_params(values: object, path: Path) -> Params:
    """Check the values that were read from a params file, migrating them first if their format is older.

    `path` is that file, which error messages name. The migration changes `values` in place.
    """
    if not isinstance(values, dict):
        raise VectionError(f"{path} holds no settings. `vection use` lists complete files.")
    check_params_version(values, path)
    for warning in migrate_params(values):
        warn(f"{path}: {warning}")
    params = validate(Params, values, path)
    for key in params.data.model_extra or {}:
        if not own_code.is_option_key(key):
            raise VectionError(f"{path}: {_explain_unknown_key(Params, ['data', key], ())}")
    return params


def choose(
    key: str, choice: Choice, table: Mapping[str, type[V]], base: type[V], stored: Mapping[str, Any] = {}
) -> tuple[type[V], Section]:
    """Look up the class that a `model` or `loss` section names, and return it with its checked options.

    The options of the built-in variants that were not chosen are checked too, so no mistake stays hidden.

    Args:
        key: the section's key in params.yaml, such as `model`.
        choice: that section.
        table: the built-in variants, by name.
        base: the class that a variant of the user's own must derive from.
        stored: the options of the stored weights, as for `options_of`.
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
            advice = _suggestion(name, [*table, chosen]) or hint
            raise VectionError(f"{paths.PARAMS}: {key}.{name} is not a setting. {advice}")
    return variant, options_of(variant, choice.name, key, choice, table, stored)


def options_of(
    variant: type[Configurable],
    name: str,
    key: str,
    section: Section,
    built_in: Collection[str] = (),
    stored: Mapping[str, Any] = {},
) -> Section:
    """Find a variant's options in its section of params.yaml, check them, and fill in the defaults.

    Args:
        variant: the class whose options are wanted.
        name: the variant's name in params.yaml: a built-in one, or `module:Name`.
        key: the section's key, such as `model`.
        section: that section, which holds each variant's options under a key of their own.
        built_in: the names of the built-in variants, whose keys a class of the user's cannot take.
        stored: the options that the model's starting weights were trained with. params.yaml can change
            only those that are `ADJUSTABLE`.
    """
    under = _option_key(name, section, built_in)
    values = (section.model_extra or {}).get(under)
    if values is None:
        values = {}
    if isinstance(values, dict):  # Anything else is left for `validate` to refuse.
        values = _with_stored_options(variant.Options, values, stored, f"{key}.{under}")
    return validate(variant.Options, values, paths.PARAMS, (key, under))


def _with_stored_options(
    schema: type[Section], given: dict[str, Any], stored: Mapping[str, Any], where: str
) -> dict[str, Any]:
    """Combine the options in params.yaml with those that a stored model was trained with.

    A stored option wins, and the user is told so, unless it is `ADJUSTABLE`. `where` is the dotted key of
    the options, for that message.
    """
    fields = {field.alias: field for field in schema.model_fields.values()}
    known = {option: value for option, value in stored.items() if option in fields}
    fixed = {option: value for option, value in known.items() if ADJUSTABLE not in fields[option].metadata}
    for option, value in fixed.items():
        if given.get(option, value) != value:
            say(f"{where}.{option} is {json.dumps(value)}, as the stored model was trained")
    return known | given | fixed


def _option_key(name: str, section: Section, built_in: Collection[str]) -> str:
    """Return the key of params.yaml that holds the options of the model or loss `name`.

    Options that are given under two different keys are refused.
    """
    keys = [key for key in own_code.option_keys(name) if key == name or key not in built_in]
    given = [key for key in keys if key in (section.model_extra or {})]
    if len(given) > 1:
        raise VectionError(
            f"{paths.PARAMS}: the options of {name} stand under {' and '.join(given)}. Keep one."
        )
    return (given or keys)[0]


def validate(schema: type[S], values: object, path: Path, prefix: tuple[str, ...] = ()) -> S:
    """Build `schema` from `values`, or raise a one-line error about the first mistake.

    Args:
        schema: the section to build.
        values: its content, as read from the file.
        path: that file, which the error names.
        prefix: the keys that lead to this section, if it is not the whole file.
    """
    try:
        return schema.model_validate(values)
    except ValidationError as error:
        raise VectionError(f"{path}: {_explain(schema, _most_helpful(error.errors()), prefix)}") from None


def _most_helpful(faults: Sequence[Mapping[str, Any]]) -> Mapping[str, Any]:
    """Choose which of pydantic's validation errors to report."""
    # A misspelt key also causes a missing one.
    first = min(faults, key=lambda fault: fault["type"] != "extra_forbidden")
    # Where a value or a list of them is allowed, a list with a wrong entry is also faulted for being a list.
    key = _key_parts(first)
    within = (fault for fault in faults if _key_parts(fault)[:-1] == key)
    return next(within, first) if isinstance(first["input"], list) else first


def _key_parts(fault: Mapping[str, Any]) -> list[str]:
    """List the keys that lead to the value that one of pydantic's validation errors is about."""
    # pydantic's locations also name the branches of unions, which are not keys.
    return [str(p) for p in fault["loc"] if "[" not in str(p) and p not in ("str", "constrained-int")]


def _explain(schema: type[Section], fault: Mapping[str, Any], prefix: tuple[str, ...]) -> str:
    """Turn one of pydantic's validation errors into a sentence that names the dotted key."""
    parts = _key_parts(fault)
    key = ".".join([*prefix, *parts])
    if _NO_BREAK_SPACE in key or (isinstance(fault["input"], str) and _NO_BREAK_SPACE in fault["input"]):
        return f"{key.strip()} has a no-break space. YAML needs ordinary spaces."
    if fault["type"] == "extra_forbidden":
        return _explain_unknown_key(schema, parts, prefix)
    if fault["type"] == "missing":
        return f"{key} is missing"
    rule = _in_plain_words(fault["msg"])
    if isinstance(fault["input"], dict | list) or rule.endswith("."):
        return f"{key} {rule}"
    return f"{key} {rule}, not {json.dumps(fault['input'], default=str)}"


def _in_plain_words(message: str) -> str:
    """Reword pydantic's message so that it can follow a key, as in "must be a whole number"."""
    for start_of_detail in (", unable", ", got", " or instance of"):
        message = message.partition(start_of_detail)[0]
    for theirs, ours in _REWORDINGS.items():
        message = message.replace(theirs, ours)
    return message


def _explain_unknown_key(schema: type[Section], parts: list[str], prefix: tuple[str, ...]) -> str:
    """Say that the key at `parts` is not a setting, and suggest the right key or list the valid ones."""
    known = _keys_at(schema, parts[:-1])
    hint = f"There are: {', '.join(known) or 'none'}."
    return f"{'.'.join([*prefix, *parts])} is not a setting. {_suggestion(parts[-1], known) or hint}"


def _keys_at(schema: Any, location: list[str]) -> list[str]:
    """List the valid keys of the section of params.yaml that lies at the key path `location`."""
    fields = {field.alias: field.annotation for field in getattr(schema, "model_fields", {}).values()}
    return _keys_at(fields.get(location[0]), location[1:]) if location else list(fields)


def _suggestion(name: str, known: Iterable[str]) -> str:
    """Suggest what the unknown key `name` should have been, in a sentence; or return ""."""
    published = our_name_for(name)
    if published:
        return published
    spellings = {key.lower(): key for key in known}
    close = difflib.get_close_matches(name.lower(), spellings, 1)
    return f"Did you mean {spellings[close[0]]}?" if close else ""
