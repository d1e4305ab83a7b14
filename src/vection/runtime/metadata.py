"""What an ONNX file says about itself: its inputs and outputs, and our model card if it has one."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from vection.core.console import VectionError
from vection.core.tasks import TASKS, Port
from vection.formats.files import check_version

FORMAT_VERSION = 1
METADATA_KEY = "vection.card"
_TYPES = {"tensor(float)": "float32", "tensor(double)": "float64"}


def read_card(path: Path, runtime: Any) -> dict[str, Any]:
    """The card of an ONNX Runtime session. A file from elsewhere gets one that names its task."""
    stored = _stored_card(path, runtime.get_modelmeta().custom_metadata_map)
    inputs, outputs = ({p.name: p for p in ports} for ports in (runtime.get_inputs(), runtime.get_outputs()))
    candidates = [stored["task"]] if stored else TASKS
    signatures = {task: TASKS[task] for task in candidates}
    for task, signature in signatures.items():
        if inputs.keys() == signature.inputs.keys() and outputs.keys() >= signature.outputs.keys():
            _check_ports(path, inputs, signature.inputs)
            _check_ports(path, outputs, signature.outputs)
            return {"task": task, "model": path.stem, "metrics": {}} | stored
    known = "; ".join(f"{task}: {_arrow(s.inputs, s.outputs)}" for task, s in signatures.items())
    raise VectionError(
        f"{path} maps {_arrow(inputs, outputs)}. Name its inputs and outputs for a task ({known})."
    )


def _arrow(inputs: Mapping[str, object], outputs: Mapping[str, object]) -> str:
    return f"{', '.join(inputs)} to {', '.join(outputs)}"


def output_ports(task: str, runtime: Any) -> dict[str, Port]:
    """The outputs to ask a session for. One that only shares an optional output's name is left alone."""
    found = {output.name: output for output in runtime.get_outputs()}
    return {name: port for name, port in TASKS[task].outputs_among(found).items() if _fits(found[name], port)}


def _check_ports(path: Path, found: Mapping[str, Any], ports: Mapping[str, Port]) -> None:
    for name, port in ports.items():
        if not _fits(found[name], port):
            raise VectionError(
                f"{path}: {name} is {_dtype(found[name])} of {found[name].shape}, and must be {port.dtype} "
                f"of [{', '.join(map(str, ('batch', *port.shape)))}] ({port.meaning}). "
                "Convert it in the graph."
            )


def _dtype(found: Any) -> str:
    return _TYPES.get(found.type, found.type.removeprefix("tensor(").removesuffix(")"))


def _fits(found: Any, port: Port) -> bool:
    """An axis without a number takes any length, and a file need not declare a shape at all."""
    wanted = (1, *port.shape)
    shape = found.shape or wanted
    return (
        _dtype(found) == port.dtype
        and len(shape) == len(wanted)
        and all(
            a == b or not isinstance(a, int) or isinstance(b, str) for a, b in zip(shape, wanted, strict=True)
        )
    )


def _stored_card(path: Path, metadata: Mapping[str, str]) -> dict[str, Any]:
    if METADATA_KEY not in metadata:
        return {}
    try:
        card = json.loads(metadata[METADATA_KEY])
        version, task = card["formatVersion"], card["task"]
    except (KeyError, TypeError, ValueError, RecursionError):
        raise VectionError(f"{path} has a damaged model card. Export it again.") from None
    check_version(path, version, FORMAT_VERSION)
    if task not in TASKS:
        raise VectionError(
            f'{path} is a model for "{task}", which this vection does not know. Upgrade vection.'
        )
    share = card.get("fastScale", 1)
    if not isinstance(share, int | float) or not 0 < share <= 1:
        raise VectionError(f"{path} has a damaged model card: fastScale is {share!r}. Export it again.")
    return card


def migrate_card(card: dict[str, Any]) -> dict[str, Any]:
    """Early cards name no teachers, and their `fast` worked at a third of the size."""
    return {"teachers": [], "fastScale": 1 / 3} | card
