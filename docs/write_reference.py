"""Write commands.md and api.md from the code: `python -m docs.write_reference`."""

import inspect
import re
from collections.abc import Iterator
from enum import EnumMeta
from importlib import import_module
from pathlib import Path
from textwrap import dedent
from typing import Any, Literal, get_args, get_origin

from typer.main import get_command

from vection.cli.app import app
from vection.runtime.flow.motion import Motion
from vection.runtime.flow.streaming import Step
from vection.runtime.flow.tracking import Tracker, Tracks
from vection.runtime.model import Model
from vection.runtime.sceneflow.models import SceneFlow, Stereo

GENERATED = "<!-- Written by `python -m docs.write_reference`. Edit the code's own text, and run that. -->"

COMMANDS_INTRODUCTION = """\
# Commands

This page lists every `vection` command with its options, as `vection COMMAND --help` does.
`vection --version` prints the version. The pipeline itself is run by DVC, with `dvc repro` and
[`dvc exp run`](experiments.md)."""

API_INTRODUCTION = """\
# Python API

This page lists the public names. Every other module is internal, and may change in any release.
For examples, see [Predict](predict.md#python), [Stereo](stereo.md#python), [Compare](compare.md#in-scripts),
[Driving](driving.md) and [Extending](extending.md)."""

RETURNED_INTRODUCTION = """\
## Objects that are returned

You get these from `vection.load` and from each other. Do not import or construct them yourself.
[Stereo](stereo.md#python) lists the fields of the stereo and scene-flow results."""

PUBLIC_MODULES = {
    "vection": "Run a model, and read and write flow. The small install has all of this.",
    "vection.pipeline": "Run the stages and compare runs. Call these in the project's top folder.",
    "vection.driving": "Drive a Donkeycar with an exported policy.",
    "vection.driving.simulator": "The driving simulator. It needs the full install.",
    "vection.extend": "Base classes and tensor operations for your own model, loss or dataset reader.",
}
RETURNED_CLASSES = (Model, Step, Motion, Tracker, Tracks, Stereo, SceneFlow)
CONSTRUCTED = ("Calibration", "Pilot", "DrivingEnv")
"""The classes that users call themselves. The others are subclassed, or are returned to them."""
PUBLIC_MEMBERS = {
    "Pilot": ("run",),
    "DrivingEnv": ("reset", "step"),
    "Dataset": ("samples",),
    "FlowNetwork": ("create_layers", "estimates"),
    "SceneFlowNetwork": ("create_layers", "estimates"),
    "Policy": ("create_layers", "decide"),
    "Loss": ("__call__",),
    "Model": ("__call__", "estimate", "stream", "track", "tracker"),
    "Step": ("flow", "confidence", "motion"),
    "Tracker": ("add", "advance"),
    "Stereo": ("__call__", "estimate", "reconstruct", "stream"),
    "SceneFlow": ("__call__", "estimate", "reconstruct", "stream"),
}
"""The methods and properties that the manual promises. To list one here is to promise to keep it."""
CONSTANTS = {"ADJUSTABLE": "Marks an [option](extending.md#options) that may be changed on a stored model."}
"""Descriptions of the public names that cannot have a docstring."""


def commands_page() -> str:
    """Return the text of commands.md."""
    commands = get_command(app).commands
    overview = [(f"[`{name}`](#vection-{name})", command.help) for name, command in commands.items()]
    blocks = [GENERATED, COMMANDS_INTRODUCTION, _table(("Command", "What it does"), overview)]
    for name, command in commands.items():
        blocks += _command(name, command)
    return "\n\n".join(blocks) + "\n"


def _command(name: str, command: Any) -> Iterator[str]:
    """Yield the Markdown blocks for one command: its heading, purpose, usage and parameters."""
    arguments = [_spelling(each) for each in command.params if each.param_type_name == "argument"]
    options = [each for each in command.params if each.param_type_name == "option"]
    usage = [
        "vection",
        name,
        *arguments,
        *(_spelling(each).split(", ")[-1] for each in options if each.required),
    ]
    if not all(each.required for each in options):
        usage.append("[OPTIONS]")
    yield f"## vection {name}"
    yield command.help
    yield f"```text\n{' '.join(usage)}\n```"
    rows = [
        (f"`{_spelling(each)}`", _meaning(each), _default(each)) for each in command.params if _meaning(each)
    ]
    if rows:
        yield _table(("Argument or option", "Meaning", "Default"), rows)


def _spelling(parameter: Any) -> str:
    """Return a parameter as it is typed, such as `--output, -o OUTPUT`."""
    value = parameter.metavar or parameter.name.upper()
    if parameter.param_type_name == "argument":
        return value if parameter.required or value.startswith("[") else f"[{value}]"
    flags = ", ".join(parameter.opts + parameter.secondary_opts)
    return flags if parameter.is_flag else f"{flags} {value}"


def _meaning(parameter: Any) -> str:
    """Return a parameter's help, followed by the values that it allows, if it has a list of them."""
    kind = parameter.type_descriptor.annotation
    values = [member.value for member in kind] if isinstance(kind, EnumMeta) else ()
    if get_origin(kind) is Literal:
        values = get_args(kind)
    choices = ", ".join(f"`{value}`" for value in values)
    return " ".join(filter(None, [parameter.help, choices and f"One of {choices}."]))


def _default(parameter: Any) -> str:
    """Describe what applies when a parameter is left out."""
    if parameter.required:
        return "required"
    if isinstance(parameter.show_default, str):
        return parameter.show_default
    if parameter.default in (None, False):
        return ""
    return str(getattr(parameter.default, "value", parameter.default))  # An enum is typed as its value.


def _table(header: tuple[str, ...], rows: list[tuple[str, ...]]) -> str:
    """Format rows as a Markdown table."""
    lines = [header, ("---",) * len(header), *rows]
    return "\n".join("| " + " | ".join(" ".join(cell.split()) for cell in line) + " |" for line in lines)


def api_page() -> str:
    """Return the text of api.md."""
    blocks = [GENERATED, API_INTRODUCTION]
    for module_name, purpose in PUBLIC_MODULES.items():
        blocks += [f"## {module_name}", purpose]
        for name, value in _public_names(module_name).items():
            blocks.append(f"### {module_name}.{name}")
            if name in CONSTANTS:
                blocks.append(CONSTANTS[name])
            elif inspect.isclass(value):
                blocks += _class(name, value)
            else:
                blocks += _function(name, value)
    blocks.append(RETURNED_INTRODUCTION)
    for returned in RETURNED_CLASSES:
        blocks.append(f"### {returned.__name__}")
        blocks += _class(returned.__name__, returned)
    return "\n\n".join(blocks) + "\n"


def _public_names(module_name: str) -> dict[str, Any]:
    """Return what a module offers by name, without its submodules."""
    module = import_module(module_name)
    defined = [
        name
        for name, value in vars(module).items()
        if inspect.isfunction(value) and value.__module__ == module_name and not name.startswith("_")
    ]
    offered = {name: getattr(module, name) for name in getattr(module, "__all__", defined)}
    return {name: value for name, value in offered.items() if not inspect.ismodule(value)}


def _class(name: str, cls: type) -> Iterator[str]:
    """Yield the blocks for a class: its docstring, and its entries in `PUBLIC_MEMBERS`."""
    if name in CONSTRUCTED:
        yield _signature(name, cls.__init__)
    yield from _docstring(inspect.getdoc(cls))
    for key in PUBLIC_MEMBERS.get(name, ()):
        member = getattr(cls, key)
        yield f"#### `{name}.{key}`"
        yield from _function(key, member) if callable(member) else _docstring(inspect.getdoc(member))


def _function(name: str, function: Any) -> Iterator[str]:
    """Yield the blocks for a function: how it is called, and its docstring."""
    yield _signature(name, function)
    yield from _docstring(inspect.getdoc(function))


def _signature(name: str, function: Any) -> str:
    """Return a code block that shows a function's parameters and their defaults."""
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name != "self"
    ]
    call = f"{name}{inspect.Signature(parameters)}".replace("'", '"')  # As `ruff format` requires.
    return f"```python\n{call}\n```"


def _docstring(text: str) -> Iterator[str]:
    """Turn a Google-style docstring into Markdown blocks, with `Args` and the like as lists."""
    for paragraph in text.split("\n\n"):
        title, _, body = paragraph.partition("\n")
        if title in ("Args:", "Attributes:", "Raises:"):
            entries = (
                " ".join(entry.split()).split(": ", 1) for entry in re.split(r"\n(?=\S)", dedent(body))
            )
            yield f"**{title.replace('Args', 'Arguments')}**"
            yield "\n".join(f"- `{names}`: {meaning}" for names, meaning in entries)
        elif title in ("Returns:", "Yields:"):
            yield f"**{title}** {dedent(body)}"
        else:
            yield paragraph


PAGES = {Path(__file__).with_name("commands.md"): commands_page, Path(__file__).with_name("api.md"): api_page}

if __name__ == "__main__":
    for path, write in PAGES.items():
        path.write_text(write(), "utf-8")
