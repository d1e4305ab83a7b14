"""What makes a run the run it is. Only a run with the same fingerprint resumes another's checkpoints."""

import ast
import hashlib
import sys
from functools import cache
from pathlib import Path
from typing import Any

from vection.core import paths
from vection.formats.files import digest
from vection.params import own_code
from vection.params.schema import Params

DECISIVE = {
    *("task", "base_lr", "batch_size", "iterations", "seed", "init_from", "resume_from"),
    *("augment", "model", "loss", "optimizer", "schedule"),
}
"""The settings that decide the weights. Frequencies, retention and the device do not."""
_CODE = ("core", "formats", "params", "checkpoints", "geometry/image", "data", "models", "training")
_REPORTING = ("console", "failures", "outcome", "progress", "summaries", "workspace")
"""The modules in those layers that decide nothing."""
_LIBRARIES = {"cv2", "keras", "numpy", "PIL", "tensorflow"}
_MESSAGES = ("say", "warn", "print", "track")


def fingerprint(params: Params, precision: str, start: Path | None) -> dict[str, Any]:
    """Call it once the user's own code has been imported. A key that starts with "the" holds a digest.

    Args:
        precision: what the run computes in, with `auto` resolved.
        start: the checkpoint of `initFrom` or `resumeFrom`.
    """
    package = sorted(file for layer in _CODE for file in (paths.PACKAGE / layer).rglob("[!.]*.py"))
    code = [_logic(file.read_bytes(), True) for file in package if file.stem not in _REPORTING]
    names = (name for name in (params.model.name, params.loss.name) if own_code.is_own(name))
    own = sorted({file for name in names for file in own_code.files_behind(name)})
    sources = {file: file.read_bytes() for file in own if file.suffix == ".py"}
    return (
        _flatten(params.model_dump(mode="json", include=DECISIVE))
        | {
            "runtime.precision": precision,
            "the data": digest(paths.PREPARED / "train.csv") + digest(paths.PREPARED / "validation.csv"),
            "the code": _hash("".join(code)),
            "the starting weights": digest(start) if start else None,
        }
        | {f"the file {f.as_posix()}": _logic(sources[f], False) if f in sources else digest(f) for f in own}
        | _library_versions(list(sources.values()))
    )


@cache
def _logic(source: bytes, ours: bool) -> str:
    """A digest of a module without its comments, docstrings and messages.

    In our own code, any text with a space in it is a message. A user's may be split into settings.
    """
    tree = ast.parse(source)
    for node in ast.walk(tree):
        match node:
            case ast.Raise():
                node.exc = None
            case ast.Call(func=ast.Name(id=name)) if name in _MESSAGES:
                node.args = node.args[:1] * (name == "track")
            case ast.keyword(arg="description"):
                node.value = ast.Constant("")
            case ast.Constant(value=str(text)) if ours and " " in text:
                node.value = ""
        if isinstance(body := getattr(node, "body", None), list):
            body[:] = [x for x in body if not (isinstance(x, ast.Expr) and isinstance(x.value, ast.Constant))]
    return _hash(ast.dump(tree))


def _library_versions(sources: list[bytes]) -> dict[str, str]:
    """Of the libraries that we compute with, and of those that these modules import at their top."""
    names = set(_LIBRARIES)
    for node in (node for source in sources for node in ast.parse(source).body):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and node.module:
            names.add(node.module)
    libraries = {name.partition(".")[0] for name in names} - sys.stdlib_module_names - {"vection"}
    versions = {name: getattr(sys.modules.get(name), "__version__", None) for name in sorted(libraries)}
    return {f"version of {name}": str(version) for name, version in versions.items() if version}


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _flatten(values: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in values.items():
        flat |= _flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
    return flat
