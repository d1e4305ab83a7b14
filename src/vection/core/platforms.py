"""Check that the operating system can run the pipeline."""

import sys

from vection.core.console import VectionError


def require_posix() -> None:
    """Refuse to go on under Windows, where the pipeline needs WSL.

    DVC starts the stages as `python3`, training relies on POSIX signals to save its progress, and
    TensorFlow has no GPU support on Windows itself. Running an exported model needs none of that.
    """
    if sys.platform == "win32":
        raise VectionError(
            "the pipeline does not run on Windows itself. Run `wsl --install`, then install vection and "
            "keep the project inside WSL. `vection predict`, `track`, `motion` and `score` do not need that."
        )
