"""The commands of docs/tutorial.md, run as they stand, on a tiny network."""

import json
import re
import sys
from pathlib import Path

import pytest

from tests.projects import run
from tests.support import ROOT, TINY, configure
from tests.training.runs import own


@pytest.mark.slow
def test_from_a_sweep_to_a_gate(monkeypatch):
    text = (ROOT / "docs/tutorial.md").read_text()
    start, baseline, sweep, seeds, ship, gate = re.findall(r"(?s)```sh\n(.*?)```", text)
    run("bash", "-ec", start)
    monkeypatch.chdir("sweep")
    configure(changes=TINY | own() | {"data.synthetic.scenes": 60, "seed": 0})
    run("bash", "-ec", baseline)
    assert "dvc exp run --queue -S baseLR=0.0005 -S seed=1,2" in run("bash", "-ec", sweep)
    assert re.search(r"(?m)^lr-2 +baseLR=0.006 +3 ", run("bash", "-ec", seeds))
    assert Path("compare.html").is_file()
    run("bash", "-ec", ship)
    card = json.loads(Path("../winner-v1/card.json").read_text())
    assert (card["experiment"], card["params"]["baseLR"], card["metrics"]["samples"]) == ("lr-2", 0.006, 6)
    assert card["commit"] == run("git", "rev-parse", "v1~1").strip()
    assert "the same" in run("bash", "-ec", gate)

    [search] = re.findall(r"(?s)```python\n(.*?)```", text)
    assert "trial-1" in run(sys.executable, "-c", search)
