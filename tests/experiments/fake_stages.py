"""Stages that write a run's results at once, with errors that follow from its params.

A sample's error is its number, from 1 to 8; times `baseLR` in thousandths; times 1.1 to the power of `seed`.
"""

import json
import sys
from pathlib import Path

import yaml

params = yaml.safe_load(Path("params.yaml").read_text())


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text if isinstance(text, str) else json.dumps(text))


if sys.argv[1] == "train":
    scale = 1000 * float(params["baseLR"]) * 1.1 ** params["seed"]
    write("outputs/model.keras", [scale, Path.cwd().name])  # Like real ones, it differs between machines.
    write("metrics/train.json", {"steps": 4, "seconds": 50, "totalSeconds": 60})
    write("metrics/curves.csv", f"step,loss\n2,{2 * scale}\n4,{scale}\n")
else:
    scale = json.loads(Path("outputs/model.keras").read_text())[0]
    speed = params["data"]["synthetic"]["maxSpeed"]
    lines = [f"scene{n},{scale * (n + 1)},{speed},s{n},1,{speed}-{n}" for n in range(8)]
    write("outputs/evaluation/samples.csv", "\n".join(["id,epe,zero.epe,scene,weight,content", *lines]))
    write("outputs/evaluation/figures.json", {"dataset": "synthetic", "seconds": 5})
