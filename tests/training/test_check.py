import json
from pathlib import Path

import pytest

from vection.training import dry_run

from tests.support import TINY, configure, labelled_pairs
from tests.training.runs import own


@pytest.fixture(autouse=True)
def _briefly(monkeypatch):
    monkeypatch.setattr(dry_run, "STEP_SECONDS", 0)
    monkeypatch.setattr(dry_run, "INPUT_SECONDS", 0)


def test_it_needs_neither_the_data_nor_the_starting_weights_and_writes_nothing(cli):
    changes = {"data.format": "sintel", "initFrom": "later", "iterations": 10**8, "valFreq": 10**8}
    configure(changes=TINY | own() | changes | {"runtime.workers": 0})
    before = sorted(Path().rglob("*"))
    found = json.loads(cli("check", "--json").out)
    assert sorted(Path().rglob("*")) == before
    assert found["data"].startswith("synthetic, since data/raw lacks")
    assert found["seconds"] >= 10**8 * TINY["batchSize"] / found["inputPerSecond"] * 0.99
    assert found["stepsPerSecond"] > 0
    assert found["peakMemory"] > 2**27  # In bytes.


def test_a_batch_that_no_cpu_could_hold_is_timed_in_part(cli, monkeypatch):
    monkeypatch.setattr(dry_run, "CPU_PIXELS", 1)
    monkeypatch.setattr(dry_run, "_mean_seconds", lambda work, *_, **__: (work(), 0.5)[1])
    configure(changes=TINY | own() | {"batchSize": 20_000, "iterations": 1000, "runtime.workers": 0})
    found = json.loads(cli("check", "--json").out)
    assert (found["batchTried"], found["inputPerSecond"]) == (2, 4)
    assert found["seconds"] == pytest.approx(1000 * 10_000 * 0.5, rel=1e-3)
    assert found["stepsPerSecond"] == pytest.approx(2e-4)


def test_it_reads_the_data_that_is_there(cli):
    labelled_pairs("data/raw", 3)
    configure(changes=TINY | own() | {"data.format": "auto"})
    assert "in data/raw" in cli("check").out
    Path("data/raw/s1/flow.flo").write_bytes(b"PIEH")
    assert "s1/flow.flo" in cli("check", fails=True)
