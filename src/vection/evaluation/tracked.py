"""The few figures that `dvc metrics` compares between commits. The rest are beside the report."""

from vection.core.tasks import Figures
from vection.metrics.scoring import PASSES
from vection.metrics.tasks import SCORES, headline

_IF_ANY = ("leftOut", "trainedOn", "verdict", "verdictAgainst", "onRealFrames")


def tracked(task: str, figures: Figures) -> Figures:
    """Pick the content of `metrics/evaluate.json` out of all of an evaluation's figures."""
    outliers = ["fl"] if task == "flow" else []
    names = ("dataset", *SCORES[task].HEADLINES, *outliers, "successRate", "samples")
    few = {name: figures[name] for name in names if name in figures}
    few |= {name: figures[name] for name in _IF_ANY if figures.get(name)}
    few |= _headlines(task, figures, [*PASSES, "motorcycle"])
    if rivals := _headlines(task, figures["baselines"], ["initial", *figures["verdicts"]]):
        few["baselines"] = rivals
    return few


def _headlines(task: str, groups: Figures, chosen: list[str]) -> Figures:
    """Reduce each of the `chosen` groups of figures to its headline figure."""
    return {
        group: {name: groups[group][name]}
        for group in chosen
        if (name := headline(task, groups.get(group, {})))
    }
