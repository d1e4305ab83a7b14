"""Showing a paper's published figures beside a run's own."""

from vection.core.tasks import Figures
from vection.data.downloads import directions
from vection.params.schema import Evaluate


def beside_paper(options: Evaluate, figures: Figures) -> list[str]:
    """Add a paper's published results (`evaluate.paper`) to `figures`, if they are of the same dataset.

    Returns:
        Notes that say where the figures come from, or why they were left out.
    """
    paper = options.paper
    if not paper or not paper.figures:
        return []
    if figures["dataset"] != paper.format:
        where = directions([paper.format], options.path)
        return [f"The figures of {paper.name} are of {paper.format}, which was not scored.{where}"]
    figures["baselines"]["paper"] = paper.figures
    note = f"The row called paper quotes {paper.name}, and was not measured here."
    if figures["samples"] != paper.samples:
        counts = f"{paper.samples:,} samples and this run's of {figures['samples']:,}"
        note += f" It is of {counts}, so they do not compare."
    return [note]
