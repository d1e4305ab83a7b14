"""The time of a training step of PWC-Net at its published size, in float32, beside ptlflow's."""

import subprocess
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measuring import seconds
from vection.core.console import say
from vection.params.recipes import load_recipe
from vection.params.schema import Runtime

BATCH, HEIGHT, WIDTH = 2, 384, 448


def _ours() -> float:
    """Measure the seconds that one of vection's PWC-Net training steps takes on the CPU."""
    from vection.training.devices import choose_devices  # Only this table needs TensorFlow.
    from vection.training.trainer import Trainer

    params = load_recipe("pwcnet").params.model_copy(update={"batch_size": BATCH})
    trainer = Trainer(params, choose_devices(Runtime(devices="cpu", precision="float32"), BATCH))
    rng = np.random.default_rng(0)
    batch = {name: rng.integers(0, 256, (BATCH, HEIGHT, WIDTH, 3), np.uint8) for name in ("frame1", "frame2")}
    truth = rng.standard_normal((BATCH, HEIGHT, WIDTH, 2), np.float32)
    return seconds(lambda: trainer.step(batch | {"flow": truth}, 0), turns=3)[0]


def beside_peer(python: Path | None) -> pd.DataFrame:
    """Tabulate the seconds of our training step, and of ptlflow's if the `python` that has it is given."""
    table = {"vection": _ours()}
    if python:
        script = Path(__file__).with_name("ptlflow_step.py")
        command = [python, "-P", script, *map(str, (BATCH, HEIGHT, WIDTH))]
        table["ptlflow"] = float(subprocess.check_output(command, text=True).split()[-1])
    else:
        say("ptlflow is left out. Install it in an environment of its own, and pass --peer.")
    return pd.Series(table).to_frame("Seconds per step")
