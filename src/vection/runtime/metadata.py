"""Read what an ONNX file says about itself: its inputs and outputs, and our model card if it has one."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from vection.core.console import VectionError
from vection.core.tasks import TASKS, Port
from vection.formats.files import check_version

FORMAT_VERSION = 1
"""The version of the model card that this release writes."""
METADATA_KEY = "vection.card"
"""The key in an ONNX file's metadata that holds the card, as JSON."""
_TYPES = {"tensor(float)": "float32", "tensor(double)": "float64"}
"""NumPy's names for the ONNX types whose own names differ."""


def read_card(path: Path, runtime: Any) -> dict[str, Any]:
    """Return the model card of an ONNX file, after checking that its inputs and outputs fit a task.

    A file that vection did not export gets a minimal card, with the task that its inputs and outputs fit.

    Args:
        path: the file, which error messages name.
        runtime: an ONNX Runtime session of that file.
    """
    stored = _stored_card(path, runtime.get_modelmeta().custom_metadata_map)
    inputs = {port.name: port for port in runtime.get_inputs()}
    outputs = {port.name: port for port in runtime.get_outputs()}
    candidates = [stored["task"]] if stored else TASKS
    signatures = {task: TASKS[task] for task in candidates}
    for task, signature in signatures.items():
        if inputs.keys() == signature.inputs.keys() and outputs.keys() >= signature.outputs.keys():
            _check_ports(path, inputs, signature.inputs)
            _check_ports(path, outputs, signature.outputs)
            return {"task": task, "model": path.stem, "metrics": {}} | stored
    known = "; ".join(f"{task}: {_describe_signature(s.inputs, s.outputs)}" for task, s in signatures.items())
    raise VectionError(
        f"{path} maps {_describe_signature(inputs, outputs)}. "
        f"Name its inputs and outputs for a task ({known})."
    )


def _describe_signature(inputs: Mapping[str, object], outputs: Mapping[str, object]) -> str:
    """Name a model's inputs and outputs for a message, as in "frame1, frame2 to flow"."""
    return f"{', '.join(inputs)} to {', '.join(outputs)}"


def output_ports(task: str, runtime: Any) -> dict[str, Port]:
    """Return the task's outputs that an ONNX Runtime session has, by name.

    An output that has the name of an optional one, but another type or shape, is left out.
    """
    found = {output.name: output for output in runtime.get_outputs()}
    return {name: port for name, port in TASKS[task].outputs_among(found).items() if _fits(found[name], port)}


def _check_ports(path: Path, found: Mapping[str, Any], ports: Mapping[str, Port]) -> None:
    """Refuse an ONNX file if an input or output has another type or shape than its task requires."""
    for name, port in ports.items():
        if not _fits(found[name], port):
            raise VectionError(
                f"{path}: {name} is {_dtype(found[name])} of {found[name].shape}, and must be {port.dtype} "
                f"of [{', '.join(map(str, ('batch', *port.shape)))}] ({port.meaning}). "
                "Convert it in the graph."
            )


def _dtype(found: Any) -> str:
    """Return NumPy's name for the type of an ONNX input or output."""
    return _TYPES.get(found.type, found.type.removeprefix("tensor(").removesuffix(")"))


def _fits(found: Any, port: Port) -> bool:
    """Tell whether an ONNX input or output has the type and the shape that `port` requires.

    An axis without a fixed length fits any length, and a file need not declare a shape at all.
    """
    wanted = (1, *port.shape)
    shape = found.shape or wanted
    if _dtype(found) != port.dtype or len(shape) != len(wanted):
        return False
    return all(
        declared == needed or not isinstance(declared, int) or isinstance(needed, str)
        for declared, needed in zip(shape, wanted, strict=True)
    )


def _stored_card(path: Path, metadata: Mapping[str, str]) -> dict[str, Any]:
    """Parse and check the model card in an ONNX file's metadata. Return an empty one if there is none."""
    if METADATA_KEY not in metadata:
        return {}
    try:
        card = json.loads(metadata[METADATA_KEY])
        version = card["formatVersion"]
        task = card["task"]
    except (KeyError, TypeError, ValueError, RecursionError):
        raise VectionError(f"{path} has a damaged model card. Export it again.") from None
    check_version(path, version, FORMAT_VERSION)
    if task not in TASKS:
        raise VectionError(
            f'{path} is a model for "{task}", which this vection does not know. Upgrade vection.'
        )
    fast_scale = card.get("fastScale", 1)
    if not isinstance(fast_scale, int | float) or not 0 < fast_scale <= 1:
        raise VectionError(f"{path} has a damaged model card: fastScale is {fast_scale!r}. Export it again.")
    return card


def migrate_card(card: dict[str, Any]) -> dict[str, Any]:
    """Return the card with the keys added that early exports lack.

    Those exports name no teachers, and their `fast` worked at a third of the size.
    """
    return {"teachers": [], "fastScale": 1 / 3} | card
