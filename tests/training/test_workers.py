"""Examples from worker processes."""

import os
import signal
import subprocess
import sys

import numpy as np
import psutil
import pytest

from vection.data.batches import Batches
from vection.training import progress

from tests.projects import run, saved_past, wait_for
from tests.support import (
    ROOT,
    TINY,
    configure,
    identical,
    labelled_pairs,
    last_checkpoint,
    params,
    prepared,
    refused,
    stages,
)


def test_workers_make_the_same_batches_and_name_a_bad_file():
    samples = prepared("flow", labelled_pairs("pairs", 3), validationShare=0)
    batches = Batches(params(changes=TINY | {"batchSize": 1, "runtime.workers": 2}), samples, reads=("flow",))
    expected = [batches.stacked(batches.positions(step)) for step in range(3)]
    assert list(expected[0]) == ["frame1", "frame2", "flow"]
    [damaged] = batches.ids(2)
    file = samples.row(list(samples.table["id"]).index(damaged))["flow"]
    file.write_bytes(file.read_bytes()[:99])
    before = set(psutil.Process().children())
    with batches.stream(range(3)) as stream:
        for step in range(2):
            np.testing.assert_equal(next(stream), expected[step])
        with refused(f"^{file}"):
            next(stream)
    assert [
        child
        for child in set(psutil.Process().children()) - before
        if "vection.data.workers" in str(child.cmdline())
    ] == []


def test_batches_stay_as_they_were_while_their_memory_is_used_again_and_a_killed_worker_is_named():
    samples = prepared("flow", ".", format="synthetic", synthetic=TINY["data.synthetic"])
    batches = Batches(params(changes=TINY | {"batchSize": 4, "runtime.workers": 1}), samples)
    with batches.stream(range(3, 99), slice(2, 4)) as stream:
        made = [next(stream) for _ in range(7)]
        np.testing.assert_equal(made, [batches.stacked(range(4 * n + 2, 4 * n + 4)) for n in range(3, 10)])
        [worker] = [c for c in psutil.Process().children() if "vection.data.workers" in c.cmdline()]
        worker.kill()
        with refused("was killed"):
            list(stream)


@pytest.mark.slow
def test_a_killed_run_leaves_no_process_and_resumes_with_other_workers():
    changes = TINY | {"iterations": 150, "snapFreq": 5}
    configure(changes=changes)
    stages("prepare")
    run(*(train := [sys.executable, ROOT / "stages/train.py"]))  # With the same threads as the runs below.
    unbroken = last_checkpoint()

    configure(changes=changes | {"runtime.workers": 3})
    trainer = subprocess.Popen(train)
    wait_for(lambda: saved_past(10), trainer)
    workers = psutil.Process(trainer.pid).children(recursive=True)
    os.kill(trainer.pid, signal.SIGKILL)
    trainer.wait()
    assert len(workers) >= 3
    assert [left for left in psutil.wait_procs(workers, 60)[1] if left.status() != psutil.STATUS_ZOMBIE] == []

    configure(changes=changes | {"runtime.workers": 1})
    printed = run(*train)
    assert "Resuming at step" in printed
    assert "leaked" not in printed
    assert identical(last_checkpoint(), unbroken)


@pytest.mark.parametrize(("waited", "warned"), [(0.1, False), (0.5, True)])
def test_a_run_that_waits_for_input_says_what_to_change(waited, warned, monkeypatch, capsys):
    samples = prepared("flow", ".", format="synthetic", synthetic=TINY["data.synthetic"])
    report = progress.Progress(Batches(params(changes={"runtime.workers": 1}), samples))
    monkeypatch.setattr(progress.cv2, "getNumberOfCPUs", lambda: 8)
    for step in range(1, 301):  # A second each.
        monkeypatch.setattr(progress.time, "monotonic", lambda step=step: step)
        report.tick(step, waited)
        if step % 100 == 0:
            report.report(step, 1.0, step)
    advice = "training waits for its input 50% of the time. Raise runtime.workers from 1, to at most 8."
    assert capsys.readouterr().err.count(advice) == warned


def test_the_time_left_allows_for_the_larger_frames_to_come(monkeypatch, capsys):
    samples = prepared("flow", ".", format="synthetic", synthetic=TINY["data.synthetic"])
    growing = params(changes={"iterations": 100, "augment.smallStart": {"until": 0.8, "scale": 0.5}})
    report = progress.Progress(Batches(growing, samples, small_steps=80))
    now = 0
    for step in range(1, 91):
        now += 1 if step <= 80 else 4
        monkeypatch.setattr(progress.time, "monotonic", lambda now=now: now)
        report.tick(step, 0)
        if step in (50, 90):
            report.report(step, 1.0, now)
    early, late = capsys.readouterr().err.splitlines()
    assert "01:50 left" in early  # 30 steps of a second, and 20 of four.
    assert "00:40 left" in late
