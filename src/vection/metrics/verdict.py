"""Whether a model beats a rival on the same samples, and whether there are enough of them to tell."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import stdtrit

from vection.metrics.tasks import headline

MARGIN, NOTABLE = 0.01, 0.1
"""A change of less than the first share of the error is none. `no better` rules out one of the second."""
MISMATCH_MARGIN = 0.05
"""A smaller fall of `mismatch` is no gain: flow that fits the frames a little better may be less true."""
RUINED = 1.25
"""So many times the rival's error is a cause for alarm, however few samples show it."""
FEWEST_BLOCKS, MOST_STRETCHES, SHORTEST_STRETCH = 4, 6, 4
"""Neighbouring frames are alike, so only whole scenes count as independent; or, of a few, long stretches."""
START = "its starting weights"
_PROXIES = ("teacherEpe", "mismatch")
_TINY = 1e-9  # An error may be 0.

Lines = Sequence[dict[str, float]]
"""What `measure` gave for each sample."""


@dataclass(frozen=True)
class Verdict:
    """
    Attributes:
        before, after: the rival's error and the model's.
        interval: of `after - before`, at 95%; None if the samples are too few for one.
        needed: with `too few to tell`, about how many samples would do.
    """

    word: Literal["better", "no better", "worse", "too few to tell"]
    figure: str
    before: float
    after: float
    samples: int
    interval: tuple[float, float] | None = None
    needed: int | None = None

    @property
    def alarming(self) -> bool:
        return self.word == "worse" or self.after > RUINED * self.before

    @property
    def evidence(self) -> str:
        spread = " (95% interval of the change: {:+.3g} to {:+.3g})" if self.interval else ""
        return (
            f"{self.figure}{' (a proxy)' * (self.figure in _PROXIES)} is {self.after:.4g} against "
            f"{self.before:.4g}, over {self.samples:,} sample{'s' * (self.samples != 1)}"
            + spread.format(*self.interval or ())
        )

    def text(self, rival: str, dataset: str) -> str:
        if not self.needed:
            return f"the model is {self.word} than {rival} on {dataset}: {self.evidence}."
        return (
            f"too few to tell how the model compares with {rival} on {dataset}: {self.evidence}. "
            f"About {self.needed:,} would do: raise data.validationShare, or set evaluate.path."
        )


def judge(task: str, model: Lines, rival: Lines, scenes: Sequence[object]) -> Verdict | None:
    """By the task's headline figure, on the samples that give it. Those of a scene are in order of time."""
    given = {name: 0 for line in rival for name, value in line.items() if not math.isnan(value)}
    if (name := headline(task, given)) is None:
        return None
    after, before = (np.array([line.get(name, np.nan) for line in lines]) for lines in (model, rival))
    known = np.isfinite(after + before)
    # Outlier rates pool the pixels of all samples.
    weights = np.array([line.get(f"{name}.all.pixels", 1) for line in rival])[known]
    after, before = (errors[known] * weights / weights.mean() for errors in (after, before))
    return compare(name, after, before, np.array(scenes, object)[known])


def compare(figure: str, model: np.ndarray, rival: np.ndarray, scenes: np.ndarray) -> Verdict:
    """From each sample's two errors. The interval is a block jackknife of the log of their ratio."""
    before, after, count, blocks = float(rival.mean()), float(model.mean()), len(model), _blocks(scenes)
    found = (figure, before, after, count)
    if np.allclose(model, rival, rtol=1e-4, atol=0):  # The same weights, as far as anyone can tell.
        return Verdict("no better", *found)
    if (n := blocks.max() + 1) < FEWEST_BLOCKS:
        needed = FEWEST_BLOCKS * (1 if n == count else SHORTEST_STRETCH)
        return Verdict("too few to tell", *found, needed=max(needed, count + 1))

    model, rival = model + _TINY, rival + _TINY
    ours, theirs = (np.bincount(blocks, errors) for errors in (model, rival))
    without = np.log((ours.sum() - ours) / (theirs.sum() - theirs))
    variance = (n - 1) * without.var()
    if len(set(scenes)) < FEWEST_BLOCKS:  # One stretch may still be like the next.
        variance = max(variance, _serial_variance(model / ours.sum() - rival / theirs.sum()))
    change, reach = math.log(ours.sum() / theirs.sum()), stdtrit(n - 1, 0.975) * variance**0.5
    low, high = ((before + _TINY) * math.expm1(change + side * reach) for side in (-1, 1))
    if abs(change) > max(reach, MISMATCH_MARGIN if figure == "mismatch" and change < 0 else MARGIN):
        return Verdict("better" if change < 0 else "worse", *found, (low, high))
    if abs(change) + reach < NOTABLE:
        return Verdict("no better", *found, (low, high))
    needed = math.ceil(count * (2 * reach / max(abs(change), NOTABLE)) ** 2)
    return Verdict("too few to tell", *found, (low, high), needed)


def _blocks(scenes: np.ndarray) -> np.ndarray:
    """For each sample, the number of its block."""
    _, blocks, sizes = np.unique(scenes.astype(str), return_inverse=True, return_counts=True)
    if len(sizes) >= FEWEST_BLOCKS:
        return blocks
    length, stretches = max(SHORTEST_STRETCH, len(scenes) // MOST_STRETCHES), np.zeros(len(scenes), int)
    for scene, size in enumerate(sizes):
        stretches[blocks == scene] = np.arange(size) * max(1, size // length) // size
    return np.unique(blocks * len(scenes) + stretches, return_inverse=True)[1]


def _serial_variance(residuals: np.ndarray) -> float:
    """Of their sum, as an AR(1) series. A short one's autocorrelation comes out too low (Kendall 1954)."""
    count, squares = len(residuals), float(residuals @ residuals)
    measured = residuals[1:] @ residuals[:-1] / (squares + _TINY**2)
    alike = np.clip((count * measured + 1) / (count - 4), 0, 0.95)
    return float(squares * (1 + alike) / (1 - alike))
