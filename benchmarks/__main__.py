"""Print the tables of docs/benchmarks.md."""

import argparse
from collections.abc import Callable
from functools import cache
from pathlib import Path

import pandas as pd

from benchmarks import accuracy, growth, hard_cases, operators, ranking, suite, training_step
from benchmarks.tables import as_markdown
from vection.core.console import clear_errors

parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
parser.add_argument("data", type=Path, help="the folder of the real samples")
parser.add_argument("--only", nargs="+", metavar="TABLE", help="the tables to print; by default, all")
parser.add_argument("--export", type=Path, nargs="+", default=[], help="flow exports to add")
parser.add_argument("--fast", type=Path, nargs="+", default=[], help="the same, to run with --fast")
parser.add_argument("--teacher", type=Path, help="an export of raft-sintel, to label the suite's footage")
parser.add_argument("--peer", type=Path, help="the python of an environment that has ptlflow")
given = parser.parse_args()
models = cache(lambda: accuracy.models(given.export, given.fast))

TABLES: dict[str, Callable[[], pd.DataFrame]] = {
    "suite": lambda: suite.against_dis(suite.parts(given.data, given.teacher), models()),
    "datasets": lambda: accuracy.by_dataset(given.data, models() | accuracy.OPENCV),
    "hard": lambda: hard_cases.table(given.data, models() | accuracy.OPENCV),
    "ranking": lambda: ranking.beside_truth(given.data),
    "operators": operators.time_by_operator,
    "pixels": growth.with_pixels,
    "commands": lambda: growth.of_commands(given.data / "video/solidWhiteRight.mp4"),
    "samples": growth.with_samples,
    "step": lambda: training_step.beside_peer(given.peer),
}
unknown = set(given.only or []) - TABLES.keys()
if unknown:
    parser.error(f"there is no table {unknown.pop()}; there are: {', '.join(TABLES)}")
if "suite" in (given.only or TABLES) and not given.teacher:
    parser.error("the benchmark suite needs --teacher, to label its footage")

with clear_errors():
    for name in given.only or TABLES:
        print(f"\n{name}\n\n{as_markdown(TABLES[name]())}", flush=True)
