"""The timing of exports, on a made-up clock."""

import os

import pytest

from vection.export import latency, runtimes


class Clock:
    """Stands in for `time`, in a process where another thread spins until `busy_until`."""

    def __init__(self, busy_until):
        self.now = 0
        self.busy_until = busy_until

    def sleep(self, seconds):
        self.now += seconds

    def monotonic(self):
        return self.now

    perf_counter = monotonic

    def process_time(self):
        return min(self.now, self.busy_until)


def measured(monkeypatch, durations, busy_until=0):
    """Time a runtime whose runs take `durations`, or ten times as long beside the spinning thread."""
    clock = Clock(busy_until)
    monkeypatch.setattr(latency, "time", clock)
    durations = iter(durations)

    def predict(batch):
        clock.sleep(next(durations) * (10 if clock.now < busy_until else 1))

    return latency.measure_latency(predict, {})


def test_neither_a_spinning_thread_nor_one_slow_run_counts(monkeypatch):
    found = measured(monkeypatch, [0.030, 0.031, 0.9, 0.032, 0.034], busy_until=1.5)
    assert found == {"latencyMs": 32, "latencySpreadMs": 3, "latencyRuns": 5}


@pytest.mark.parametrize(("seconds", "runs"), [(0.0001, 50), (0.011, 10), (0.05, 5), (10, 3)])
def test_quick_models_get_more_runs(seconds, runs, monkeypatch):
    assert measured(monkeypatch, [seconds] * 60)["latencyRuns"] == runs


def test_a_thread_that_never_stops_does_not_hang_the_export(monkeypatch):
    assert measured(monkeypatch, [0.01] * 60, busy_until=float("inf"))["latencyMs"] == 100


def test_litert_gets_no_more_threads_than_the_process_has_cores(monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(runtimes.psutil, "cpu_count", lambda logical: 32)
    monkeypatch.setattr(runtimes.cv2, "getNumberOfCPUs", lambda: 3)
    given = {}

    def interpreter(path, **options):
        given.update(options)
        raise InterruptedError

    monkeypatch.setattr(runtimes, "Interpreter", interpreter)
    with pytest.raises(InterruptedError):
        runtimes.open_litert("model.tflite")
    assert given["num_threads"] == runtimes.hardware("litert")["threads"] == 3
