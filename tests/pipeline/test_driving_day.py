"""The user's day with the `pilot` recipe: train on a real log, check, and drive."""

import json
import re
import shutil
import signal
import subprocess
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from ai_edge_litert.interpreter import Interpreter

from vection.core.tasks import MPH

from tests.projects import UV, run
from tests.runtime.driving.udacity_client import simulator
from tests.support import ROOT, configure, metrics, stages

pytestmark = pytest.mark.slow


def trained_and_checked(log, cli, formats):
    """The policy's table for its own log."""
    short = {"iterations": 150, "valFreq": 75, "batchSize": 18, "export.formats": formats}
    # On so few held-out frames, rounding decides whether a step that has hardly learned counts as the best.
    configure("pilot", short | {"data.path": log, "runtime.finalStep": "last"})
    stages("prepare", "train", "evaluate", "export")
    assert "successRate" not in metrics("evaluate")
    cli("predict", log, "--model", "outputs/export", "-o", "checked.csv")
    table = pd.read_csv("checked.csv")
    assert table["steer"].corr(table["recorded_steer"]) > 0.5
    return table


def test_a_policy_from_a_tub_drives_donkeycars_own_loop(real, cli, monkeypatch):
    shutil.copytree(real / "donkeycar", "tub")
    table = trained_and_checked("tub", cli, ["onnx", "litert"])
    card = json.loads(Path("outputs/export/card.json").read_text())
    assert (card["taught"]["commands"], card["taught"]["usesSpeed"]) == (["follow"], False)
    image = Interpreter("outputs/export/model.tflite").get_signature_runner().get_input_details()["image"]
    assert list(image["shape"]) == [1, 120, 160, 3]

    monkeypatch.delenv("PYTHONPATH", raising=False)
    run(UV, "venv", "car", "--python", "3.11")
    run(UV, "pip", "install", "--python", "car/bin/python", "donkeycar~=5.3", ROOT / "runtime")
    run("car/bin/python", Path(__file__).with_name("donkey_loop.py"), "outputs/export", "tub", "driven.json")
    expected = np.stack([table["steer"], table["throttle"] - table["brake"]], -1)
    np.testing.assert_allclose(json.loads(Path("driven.json").read_text()), [(0, 0), *expected], atol=1e-3)


def test_a_policy_from_udacitys_log_answers_its_simulator(real, cli):
    table = trained_and_checked(real / "udacity", cli, ["onnx"])
    command = ["vection", "drive", "--udacity", "--port", "0"]
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # A shell's background jobs ignore it.
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=heed) as server:
        try:
            port = next(found[1] for line in server.stderr if (found := re.search(r"127.0.0.1:(\d+)", line)))
            with simulator(port) as car:
                for line in table[::15].itertuples():
                    steer, _ = car.drive(Path(line.image).read_bytes(), line.speed / MPH)
                    assert steer == pytest.approx(line.steer, abs=1e-3)
                server.send_signal(signal.SIGINT)  # Ctrl+C works while the simulator is connected.
                server.wait(60)
        finally:
            server.kill()
        assert "Traceback" not in server.stderr.read()
