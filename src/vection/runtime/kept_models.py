"""Running a model that `vection keep` or `vection import` put in `models/`."""

import subprocess
import sys
from pathlib import Path

import vection
from vection.core import paths
from vection.core.cache import cache_folder, trim_cache
from vection.core.console import VectionError, say
from vection.formats.files import digest


def export_named(name: Path) -> Path:
    """Resolve `--model`: a path that exists stays as it is, and a kept model's name gives its export.

    A kept model that has no ONNX file is exported into the cache the first time that it is asked for.
    """
    folder = name if name.exists() else paths.MODELS / name
    checkpoint = folder / paths.KEPT_CHECKPOINT
    if not checkpoint.is_file():
        return name
    if (folder / "model.onnx").is_file():
        return folder
    own_code = [digest(file) for file in sorted(paths.SOURCE.rglob("*.py"))]
    export = cache_folder("kept", digest(checkpoint), vection.__version__, own_code)
    if not (export / "model.onnx").is_file():
        say(f"{folder} has no ONNX file yet, so it is exported first")
        # Another process does it, so that this one never loads TensorFlow.
        command = [
            sys.executable,
            "-m",
            "vection",
            "export",
            folder.name,
            "-o",
            str(export),
            "--format",
            "onnx",
        ]
        trim_cache()
        if subprocess.run(command, cwd=folder.absolute().parent.parent, check=False).returncode:
            raise VectionError(f"{folder} cannot be run, since it could not be exported")
    return export
