"""Real projects, run through DVC in other processes."""

import shutil
import subprocess
import time
from pathlib import Path

from tests.support import ROOT


def run(*command, fails=False, **options):
    """Everything that a command printed."""
    done = subprocess.run(
        list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options
    )
    assert bool(done.returncode) == fails, done.stdout
    assert "Traceback" not in done.stdout, done.stdout
    return done.stdout


def commit(message):
    run("git", "add", "--all")
    run("git", "commit", "-m", message)


def copy_checkout(target=Path()):
    """The working tree as a new repository, without the default run."""
    for name in run("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).is_file() and not name.startswith(("dvc.lock", "metrics/", "tests/", "docs/")):
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, target / name)
    run("git", "init", target)


def wait_for(condition, process):
    deadline = time.monotonic() + 900
    while not condition():
        assert process.poll() is None, "the run ended first"
        assert time.monotonic() < deadline
        time.sleep(0.02)


def saved_past(step):
    return any(int(path.stem[5:]) >= step for path in Path("work").glob("*/checkpoints/step-*.npz"))
