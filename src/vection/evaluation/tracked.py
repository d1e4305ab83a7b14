"""Choosing the few evaluation results that `dvc metrics` compares between commits.

The full results are stored beside the evaluation report.
"""

from vection.core.tasks import Figures
from vection.evaluation import real_pair
from vection.metrics.scoring import PASSES
from vection.metrics.tasks import SCORES, headline

_OPTIONAL_KEYS = ("leftOut", "trainedOn", "verdict", "verdictAgainst", "onRealFrames")
"""The keys that are tracked only where they are neither empty nor zero."""


def tracked(task: str, figures: Figures) -> Figures:
    """Pick the content of `metrics/evaluate.json` out of all of an evaluation's figures."""
    outliers = ["fl"] if task == "flow" else []
    names = ("dataset", *SCORES[task].HEADLINES, *outliers, "successRate", "samples")
    picked = {name: figures[name] for name in names if name in figures}
    picked |= {name: figures[name] for name in _OPTIONAL_KEYS if figures.get(name)}
    picked |= _headlines(task, figures, [*PASSES, real_pair.NAME])
    if rivals := _headlines(task, figures["baselines"], ["initial", *figures["verdicts"]]):
        picked["baselines"] = rivals
    return picked


def _headlines(task: str, groups: Figures, chosen: list[str]) -> Figures:
    """Keep only the task's main metric from each of the `chosen` groups of metrics."""
    return {
        group: {name: groups[group][name]}
        for group in chosen
        if (name := headline(task, groups.get(group, {})))
    }
