"""Formatting a comparison of training runs as text: a table, notes on it, and advice on more seeds."""

import json
import re
import shlex
from itertools import count, islice
from typing import Any

from vection.core.console import clock, counted
from vection.experiments.comparing import Comparison, Row
from vection.experiments.runs import PipelineRun
from vection.metrics.verdict import FEWEST_SAMPLES, FEWEST_STRETCHES, SHORTEST_STRETCH
from vection.params.flat import flatten

WANTED_SEEDS = 3
"""With so many seeds on each side, a gain of a fifth is found in most sweeps of the default run."""
MAX_CHANGES = 4
"""The most changed settings that a row lists."""
MAX_ADVISED = 3
"""Commands for more seeds are printed for the first row, and for this many of the best others."""


def as_text(comparison: Comparison) -> str:
    """Format a comparison of training runs for the terminal: a title, a table, notes and advice."""
    lines = [header(comparison)]
    for row in comparison.rows:
        name, changes, *others = cells(row)
        first, *rest = changes.split("\n")
        lines.append([name, first, *others])
        lines += [["", change, *[""] * len(others)] for change in rest]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    table = ["  ".join(map(str.ljust, line, widths)).rstrip() for line in lines]
    return "\n".join([title(comparison), "", *table, "", *notes(comparison), *_seed_advice(comparison)])


def title(comparison: Comparison) -> str:
    """Return the title of a comparison of runs: its metric, its test set and the number of samples."""
    errors = comparison.errors
    scenes = len(set(errors.scenes))
    text = f"{errors.figure} on {comparison.scorer.dataset}, {counted(len(errors.ids), 'sample')}"
    return text if scenes == len(errors.ids) else f"{text} of {counted(scenes, 'scene')}"


def header(comparison: Comparison) -> list[str]:
    """Return the column headings of the table that `vection compare` prints."""
    return ["run", "changed", "seeds", comparison.errors.figure, "change", "model", "settings", "time"]


def cells(row: Row) -> list[str]:
    """Format a row of the comparison as text, with one string for each column.

    Each changed setting is on a line of its own.
    """
    found = row.summary()
    changes = [
        key if value == "changed" else f"{key}={_as_override(value)}" for key, value in row.changed.items()
    ]
    if len(changes) > MAX_CHANGES:
        changes[MAX_CHANGES - 1 :] = [f"and {len(changes) - MAX_CHANGES + 1} more"]
    change = "" if found.get("change") is None else f"{_percent(found['change'])}%"
    if found.get("interval"):
        change += " ({} to {})".format(*map(_percent, found["interval"]))
    seconds, complete = row.cost
    time = "" if seconds is None else clock(seconds).removeprefix("0")
    if time and not complete:
        time = f">{time}"
    verdicts = [found.get("model", ""), found.get("settings", "")]
    return [
        row.name,
        "\n".join(changes),
        str(found["seeds"]),
        f"{found['value']:#.3g}",
        change,
        *verdicts,
        time,
    ]


def notes(comparison: Comparison) -> list[str]:
    """Return the notes below `vection compare`'s table, which explain its verdicts and their limits."""
    base, *others = comparison.rows
    if not others:
        return ["There is nothing to compare it with. Try `dvc exp run -S baseLR=1e-3`, or name another run."]
    found = [
        f"model:    is this model better than {base.name}'s, on these samples? The 95% interval is for this.",
        "settings: would these settings win again with other seeds? That needs two or more on each side.",
    ]
    verdicts = [row.model for row in others if row.model]
    if verdicts[0].of_one_recording:
        found.append("All samples are from one recording, so the verdicts hold for that recording only.")
    if any(each.word == "too few to tell" and not each.interval for each in verdicts):
        found.append(
            f"An interval needs {FEWEST_SAMPLES} samples from two or more scenes, "
            f"or {FEWEST_STRETCHES * SHORTEST_STRETCH} from one recording."
        )
    if comparison.errors.figure == "mismatch":
        found.append("These samples have no truth. mismatch is a proxy, and can err between two good models.")
    return found


def _seed_advice(comparison: Comparison) -> list[str]:
    """Suggest commands that train more seeds, for compared runs that have too few seeds to be judged."""
    base, *others = comparison.rows
    undecided = [row for row in others if row.settings and row.settings.word == "too few to tell"]
    rivals = [
        row for row in undecided if isinstance(row.runs[0], PipelineRun) and row.model and row.model.interval
    ]
    if not rivals or not isinstance(base.runs[0], PipelineRun):
        return []
    best = sorted(rivals, key=lambda row: row.errors.mean())[:MAX_ADVISED]
    short = [row for row in (base, *best) if len(row.runs) < WANTED_SEEDS]
    if not short:
        return []
    lacking = ", ".join(f"{row.name} has {counted(len(row.runs), 'seed')}" for row in short)
    varied = {key for row in best for key in row.changed}
    commands = [_queue_command(row, comparison.workspace, varied) for row in short]
    commands.append("dvc exp run --run-all")
    return ["", f"{lacking}. To run more, and then compare again:", *(f"  {line}" for line in commands)]


def _queue_command(row: Row, workspace: PipelineRun, varied: set[str]) -> str:
    """Build the `dvc exp run` command that queues more seeds with the settings of a group of runs.

    It overrides the params.yaml of `workspace`. The `varied` settings are spelt out even where the workspace
    has them, so that the command is clear.
    """
    run = row.runs[0]
    assert isinstance(run, PipelineRun)
    taken = {each.seed for each in row.runs}
    unused = (seed for seed in count() if seed not in taken)
    seeds = ",".join(map(str, islice(unused, WANTED_SEEDS - len(taken))))
    written = flatten(workspace.written_params)
    present = workspace.written_settings
    # Hydra's `++` adds a key that the file lacks, and its `~` removes one.
    overrides = [
        f"{'' if key in written else '++'}{key}={_as_override(value)}"
        for key, value in run.settings.items()
        if key in varied or key not in present or present[key] != value
    ]
    overrides += [f"~{key}" for key in present if key not in run.settings and key in written]
    overrides.append(f"{'' if 'seed' in written else '++'}seed={seeds}")
    command = "dvc exp run --queue " + " ".join(f"-S {shlex.quote(override)}" for override in overrides)
    if run.inputs["code"] != workspace.inputs["code"]:
        command += f"    # with the code of {shlex.quote(run.name)} checked out"
    return command


def _as_override(value: Any) -> str:
    """Write a setting's value in the syntax that `dvc exp run -S` reads."""
    if isinstance(value, list):
        return f"[{','.join(map(_as_override, value))}]"
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}:{_as_override(item)}" for key, item in value.items()) + "}"
    if isinstance(value, str) and re.fullmatch(r"[A-Za-z][\w./:-]*", value):
        return value
    return json.dumps(value, ensure_ascii=False)


def _percent(fraction: float) -> str:
    """Format a fraction as a signed percentage, with a decimal place only if it is small."""
    if abs(fraction) < 0.0005:
        return "0"
    if fraction >= 100:
        return "over +9,999"
    return f"{100 * fraction:+,.1f}" if abs(fraction) < 0.01 else f"{100 * fraction:+,.0f}"
