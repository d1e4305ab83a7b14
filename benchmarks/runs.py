"""Score trained runs on the real samples, beside OpenCV: `python -m benchmarks.runs DATA PROJECT [NAME...]`.

The names are those that `vection compare` takes in the folder PROJECT, and the default is its workspace.
"""

import argparse
import contextlib
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.real_pairs import DATASETS
from vection.core.console import clear_errors
from vection.core.tasks import Predict
from vection.data.preparing import prepare
from vection.evaluation.stereo_baselines import classical
from vection.experiments.finding import WORKSPACE, Finder
from vection.experiments.predictors import predictor_of
from vection.geometry.image.classical import dis
from vection.metrics.scoring import scalars, score
from vection.params.data import DataParams


def flow_table(data: Path, methods: dict[str, Predict], scratch: Path) -> pd.DataFrame:
    """Tabulate `epe` on each labelled flow set, and the geometric mean of its ratio to DIS-medium's."""
    table = pd.DataFrame()
    for dataset in DATASETS:
        samples = prepare("flow", DataParams(format=dataset, path=data / dataset), scratch, None)
        table[dataset] = {
            name: score(samples, predict)["epe"] for name, predict in {**methods, "DIS": dis}.items()
        }
    return table.assign(**{"against DIS": np.exp(np.log(table / table.loc["DIS"]).mean(axis=1))})


def scene_flow_table(data: Path, methods: dict[str, Predict], scratch: Path) -> pd.DataFrame:
    """Tabulate KITTI's figures on its scene-flow samples."""
    samples = prepare("sceneflow", DataParams(format="kitti2015", path=data / "kitti2015"), scratch, None)
    methods = {**methods, "SGBM and DIS": classical}
    return pd.DataFrame({name: scalars(score(samples, predict)) for name, predict in methods.items()}).T


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.runs", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of the real samples")
    parser.add_argument("project", type=Path, help="the folder in which the runs were made")
    parser.add_argument("names", nargs="*", default=[WORKSPACE])
    given = parser.parse_args()
    data = given.data.absolute()
    with clear_errors(), contextlib.chdir(given.project), TemporaryDirectory() as scratch:
        runs = [run for name in given.names for run in Finder(Path(scratch)).find(name)]
        task = runs[0].task or "flow"
        tabulate = flow_table if task == "flow" else scene_flow_table
        table = tabulate(data, {run.name: predictor_of(run, task) for run in runs}, Path(scratch))
        print(table.to_string(float_format="{:.3f}".format))
