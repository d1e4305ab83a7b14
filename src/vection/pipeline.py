"""Python functions that prepare, train, evaluate, export and compare runs.

Call them in the project's top folder.
"""

import atexit
import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from vection.core import paths
from vection.core.console import clear_errors, status_line
from vection.core.platforms import require_posix
from vection.core.timing import start_stage
from vection.params.loading import load_params
from vection.params.schema import Params

if TYPE_CHECKING:
    import pandas

# Each stage imports its own layers when it runs, so that DVC need not make it depend on the others.


def prepare() -> None:
    """Check the dataset, split it, let any teacher label it, and write a manifest for each split."""
    with _stage("Preparing") as params:
        from vection.labelling.stage import run

        run(params)


def train() -> None:
    """Train the model, continuing an interrupted run if there is one."""
    with _stage("Training") as params:
        from vection.training.loop import run

        run(params)


def evaluate() -> None:
    """Score the trained model beside the baselines, and write the report."""
    with _stage("Evaluating") as params:
        from vection.evaluation.stage import run

        run(params)


def export() -> None:
    """Export the trained model, and check that each exported file predicts as it does."""
    with _stage("Exporting") as params:
        from vection.export.stage import run

        run(params)


def compare(
    *names: str, data: str | os.PathLike[str] | None = None, format: str = "auto"
) -> "pandas.DataFrame":
    """Compare runs with the first of them, as `vection compare` does.

    Args:
        names: git revisions, experiments or patterns of them, `workspace`, names in `models/`, export folders
            or `pretrained`. With none, the experiments on this commit are ranked against it.
        data: a test set to score every model on, in place of the first run's.
        format: the format of `data`, as in `data.format`.

    Returns:
        A row for each run, or for runs that differ only in `seed`, with the columns that `--json` prints.
        The table's `attrs` hold the `metric`, the `dataset`, and the numbers of `samples` and `scenes`.
    """
    import pandas

    from vection.experiments.comparing import COLUMNS, comparison

    with comparison(names, data, format) as found:
        summary = found.summary()
    table = pandas.DataFrame(summary.pop("runs"), columns=COLUMNS)
    table.attrs.update(summary.items())
    return table


@contextmanager
def _stage(activity: str) -> Iterator[Params]:
    """Set up a stage: yield its params, show a spinner that says `activity`, and keep errors to one line."""
    with clear_errors():
        require_posix()
    _restart_with_own_source()
    # Without this, Python spends seconds at exit on collecting graphs whose memory is freed anyway.
    atexit.register(gc.freeze)
    start_stage()
    with clear_errors(), status_line(activity):
        yield load_params()


def _restart_with_own_source() -> None:
    """Restart this stage with the vection in the project's `src/`, if a different copy was imported.

    `dvc exp run --temp` and `--queue` run a snapshot of a checkout, but the live checkout is the one that is
    installed. Without this, a queued experiment would run whatever code is there by the time it starts.
    """
    own = paths.SOURCE / "vection"
    if "DVC_STAGE" in os.environ and (own / "pipeline.py").is_file() and not own.samefile(paths.PACKAGE):
        search = os.pathsep.join(filter(None, [str(paths.SOURCE.absolute()), os.environ.get("PYTHONPATH")]))
        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], os.environ | {"PYTHONPATH": search})
