"""Signals at awkward moments: while DVC records a finished run, and while the workers start."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from tests.projects import run, saved_past, wait_for
from tests.support import ROOT, TINY, configure, stages
from tests.training.runs import own

pytestmark = pytest.mark.slow
MOMENTS = 20


def test_a_run_killed_between_its_last_step_and_dvcs_record_never_trains_again(cli):
    cli("init", ".")

    def started(seed):
        configure(changes=TINY | own() | {"seed": seed})
        earlier = set(Path("work").glob("*/checkpoints"))
        process = subprocess.Popen(["dvc", "repro", "train"], start_new_session=True)
        wait_for(lambda: {p.parent for p in Path("work").glob("[!.]*/checkpoints/*4.npz")} - earlier, process)
        return process

    process, begun = started(MOMENTS), time.monotonic()
    assert process.wait() == 0
    window, unrecorded = time.monotonic() - begun, 0
    for moment in range(MOMENTS):
        process = started(moment)
        time.sleep(window * moment / MOMENTS)
        os.killpg(process.pid, (signal.SIGKILL, signal.SIGINT)[moment % 2])
        process.wait()
        printed = run("dvc", "repro", "train")
        assert "Compiling the training step" not in printed
        unrecorded += "Resuming at step 4" in printed
    assert unrecorded > MOMENTS / 4
    run("dvc", "repro", "evaluate")
    assert not saved_past(0)


@pytest.mark.parametrize("moment", range(MOMENTS))
def test_a_signal_or_a_workers_death_while_the_workers_start_ends_the_run(moment):
    configure(changes=TINY | own() | {"iterations": 10**6, "runtime.workers": 2})
    stages("prepare")
    trainer = subprocess.Popen(
        [sys.executable, ROOT / "stages/train.py"], start_new_session=True, stderr=subprocess.PIPE, text=True
    )

    def workers():
        children = psutil.Process(trainer.pid).children()
        return [child for child in children if "vection.data.workers" in child.cmdline()]

    wait_for(lambda: saved_past(0) and workers(), trainer)
    time.sleep(moment / 5)
    started = workers()
    if moment % 3:
        os.killpg(trainer.pid, (signal.SIGINT, signal.SIGTERM)[moment % 3 - 1])
    else:
        started[0].kill()
    printed = trainer.communicate(timeout=30)[1]  # The workers hold this pipe too, so they have ended.
    assert trainer.returncode != 0
    assert "Traceback" not in printed
    assert ("was killed" in printed) == (moment % 3 == 0)


def test_sigterm_to_the_whole_group_saves_the_run():
    configure(changes=TINY | own() | {"iterations": 10**6, "runtime.workers": 2, "snapFreq": 5})
    stages("prepare")
    trainer = subprocess.Popen(
        [sys.executable, ROOT / "stages/train.py"], start_new_session=True, stderr=subprocess.PIPE, text=True
    )
    wait_for(lambda: saved_past(5), trainer)
    os.killpg(trainer.pid, signal.SIGTERM)
    assert "Stopped and saved" in trainer.communicate(timeout=30)[1]
    assert trainer.returncode == 128 + signal.SIGTERM
