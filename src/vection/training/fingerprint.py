"""A run's fingerprint: everything that decides its weights."""

import ast
import hashlib
import sys
from functools import cache
from pathlib import Path
from typing import Any

from vection.core import paths
from vection.formats.files import digest
from vection.params import own_code
from vection.params.flat import flatten
from vection.params.schema import Params

DECISIVE = {
    *("task", "base_lr", "batch_size", "iterations", "seed", "init_from", "resume_from"),
    *("augment", "model", "loss", "optimizer", "schedule"),
}
"""The settings that decide the weights. Frequencies, retention and the device do not."""
_TRAINING_CODE = ("core", "formats", "params", "checkpoints", "geometry/image", "data", "models", "training")
"""The package's folders that training imports."""
_REPORTING_CODE = {"core/console.py", "training/progress.py", "training/summaries.py"}
"""The modules among those that only report, and so decide nothing."""
_LIBRARIES = {"cv2", "keras", "numpy", "PIL", "tensorflow"}


def fingerprint(params: Params, precision: str, start: Path | None) -> dict[str, Any]:
    """Describe everything that decides a run's weights. Runs with equal fingerprints may resume each other.

    Call it after the user's own code has been imported, so that its libraries' versions can be read.

    Args:
        precision: what the run computes in, with `auto` resolved.
        start: the checkpoint of `initFrom` or `resumeFrom`.

    Returns:
        Settings by their dotted keys. A key that starts with "the", such as "the code", holds a digest.
    """
    own_classes = [name for name in (params.model.name, params.loss.name) if own_code.is_own(name)]
    own_files = sorted({file for name in own_classes for file in own_code.files_behind(name)})
    own_sources = {file: file.read_bytes() for file in own_files if file.suffix == ".py"}

    found = flatten(params.model_dump(mode="json", include=DECISIVE))
    found["runtime.precision"] = precision
    found["the data"] = digest(paths.PREPARED / "train.csv") + digest(paths.PREPARED / "validation.csv")
    found["the code"] = _training_code_digest()
    found["the starting weights"] = digest(start) if start else None
    for file in own_files:
        is_code = file in own_sources
        found[f"the file {file.as_posix()}"] = _code_digest(own_sources[file]) if is_code else digest(file)
    return found | _library_versions(list(own_sources.values()))


def _training_code_digest() -> str:
    """Hash the source of the package's modules that training depends on."""
    files = sorted(file for layer in _TRAINING_CODE for file in (paths.PACKAGE / layer).rglob("[!.]*.py"))
    decisive = [file for file in files if file.relative_to(paths.PACKAGE).as_posix() not in _REPORTING_CODE]
    return _hash("".join(_code_digest(file.read_bytes()) for file in decisive))


@cache
def _code_digest(source: bytes) -> str:
    """Hash a module's source, ignoring its comments, docstrings and layout.

    Any other edit changes the hash, even that of a message. A needless fresh start only costs time, whereas
    resuming a run of different code would give a wrong model.
    """
    tree = ast.parse(source)
    for node in ast.walk(tree):
        body = getattr(node, "body", None)
        if isinstance(body, list):
            body[:] = [statement for statement in body if not _is_docstring(statement)]
    return _hash(ast.dump(tree))


def _is_docstring(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def _library_versions(sources: list[bytes]) -> dict[str, str]:
    """Read the versions of the numerical libraries, and of any that `sources` import."""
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
