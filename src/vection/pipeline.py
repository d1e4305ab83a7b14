"""The pipeline's four stages. Each reads params.yaml, and runs in the project's top folder."""

import atexit
import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from vection.core import paths
from vection.core.console import clear_errors
from vection.params.loading import load_params
from vection.params.schema import Params

# Each stage imports its own layers when it runs, so that DVC need not make it depend on the others.


def prepare() -> None:
    """Check the dataset, split it, let any teacher label it, and write a manifest for each split."""
    with _stage() as params:
        from vection.labelling.stage import run

        run(params)


def train() -> None:
    """Train the model, continuing an interrupted run if there is one."""
    with _stage() as params:
        from vection.training.loop import run

        run(params)


def evaluate() -> None:
    """Score the trained model beside the baselines, and write the report."""
    with _stage() as params:
        from vection.evaluation.stage import run

        run(params)


def export() -> None:
    """Export the trained model, and check every file against it."""
    with _stage() as params:
        from vection.export.stage import run

        run(params)


@contextmanager
def _stage() -> Iterator[Params]:
    # `dvc exp run --temp` and `--queue` run a snapshot of the checkout, but the live one is installed.
    own = paths.SOURCE / "vection"
    if "DVC_STAGE" in os.environ and (own / "pipeline.py").is_file() and not own.samefile(paths.PACKAGE):
        search = os.pathsep.join(filter(None, [str(paths.SOURCE.absolute()), os.environ.get("PYTHONPATH")]))
        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], os.environ | {"PYTHONPATH": search})
    atexit.register(gc.freeze)  # Or Python takes seconds to dismantle graphs that the exit would free anyway.
    with clear_errors():
        yield load_params()
