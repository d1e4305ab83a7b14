"""Whether a model beats a rival on the same samples, and whether there are enough of them to tell.

All intervals are of the logarithm of the ratio of two mean errors, since samples differ widely in difficulty.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import stdtrit

from vection.core.console import counted
from vection.metrics.tasks import headline

MARGIN = 0.01
"""A change of less than this fraction of the error counts as no change."""
MISMATCH_MARGIN = 0.05
"""The same for a fall of `mismatch`: flow that fits the frames a little better may be less true."""
NOTABLE = 0.1
"""`no better` says that the change is less than this fraction of the error."""
RUINED = 1.25
"""An error of so many times the rival's is a cause for alarm, however few samples show it."""
FEWEST_SAMPLES = 4
"""With fewer samples, no interval is given: two or three agree by chance too often."""
FEWEST_STRETCHES = 4
"""A single recording that cannot be cut into this many stretches gets no interval."""
MOST_STRETCHES = 6
"""A longer recording gets longer stretches and not more of them, so that they are more nearly independent."""
SHORTEST_STRETCH = 4
"""The fewest samples in a stretch."""
START = "its starting weights"
"""What a verdict calls the model that a run started from."""
_SURE_STANDARD_ERRORS = 5
"""A true change of this many standard errors is found nearly always."""
_MAX_LOG_RATIO = 50
"""An interval's ends are capped at this log ratio, so that they do not overflow."""
_MAX_AUTOCORRELATION = 0.95
"""The cap on an estimated autocorrelation. At 1, the variance would be infinite."""
_PROXIES = ("teacherEpe", "mismatch")
_TINY = 1e-9  # It keeps the logarithm of an error of 0 finite.

Word = Literal["better", "no better", "worse", "too few to tell"]
Lines = Sequence[dict[str, float]]
"""For each sample, the figures that the task's `measure` gave."""


@dataclass(frozen=True)
class Verdict:
    """How a model's error compares with a rival's.

    Attributes:
        figure: the name of the error, such as `epe`.
        before: the rival's error.
        after: the model's error.
        interval: the 95% interval of `after - before`; None if there is too little evidence for one.
        needed: with `too few to tell` and an interval, about how many samples would tell.
    """

    word: Word
    figure: str
    before: float
    after: float
    samples: int
    scenes: int
    interval: tuple[float, float] | None = None
    needed: int | None = None

    @property
    def alarming(self) -> bool:
        """Whether the model is significantly worse than its rival, or has a far greater mean error."""
        return self.word == "worse" or self.after > RUINED * self.before

    @property
    def of_one_recording(self) -> bool:
        """Whether all samples are from one recording, so that the verdict says nothing of other scenes."""
        return self.scenes == 1 and self.samples > 1

    @property
    def evidence(self) -> str:
        """A phrase that gives the model's and the rival's error, and the 95% interval of the change."""
        figure = f"{self.figure} (a proxy)" if self.figure in _PROXIES else self.figure
        text = f"{figure} is {self.after:.4g} against {self.before:.4g}"
        text += f", over {counted(self.samples, 'sample')}"
        if self.interval:
            text += " (95% interval of the change: {:+.3g} to {:+.3g})".format(*self.interval)
        return text

    def text(self, rival: str, dataset: str, advice: str) -> str:
        """Say in sentences how the model compares with its rival on a dataset.

        `advice` says how to get more samples, and is added if they are too few to tell.
        """
        if self.word != "too few to tell":
            scope = " That holds for this one recording only." if self.of_one_recording else ""
            return f"the model is {self.word} than {rival} on {dataset}: {self.evidence}.{scope}"
        if self.needed:
            change = max(abs(self.after / (self.before + _TINY) - 1), NOTABLE)
            scenes = self.needed * self.scenes // self.samples
            spread = f" from {scenes:,} scenes" if 1 < self.scenes < self.samples else ""
            lack = f"To tell a change of {change:.0%} from luck would take about {self.needed:,}{spread}."
        else:
            lack = (
                f"Even an interval needs {FEWEST_SAMPLES} samples from two or more scenes, or "
                f"{FEWEST_STRETCHES * SHORTEST_STRETCH} from one recording. "
                "A small change needs far more."
            )
        return (
            f"too few to tell how the model compares with {rival} on {dataset}: {self.evidence}. "
            f"{lack} {advice}"
        )


def judge(task: str, model: Lines, rival: Lines, scenes: Sequence[object]) -> Verdict | None:
    """Judge whether a model beats a rival on the task's main metric, from their scores for each sample.

    Args:
        scenes: each sample's scene. The samples of a scene are in order of time.

    Returns:
        None if no sample has any headline figure.
    """
    given = {name: 0 for line in rival for name, value in line.items() if not math.isnan(value)}
    name = headline(task, given)
    if name is None:
        return None
    after, before = (np.array([line.get(name, np.nan) for line in lines]) for lines in (model, rival))
    known = np.isfinite(after + before)
    weights = np.array([sample_weight(name, line) for line in rival])[known]
    after, before = (errors[known] * weights / weights.mean() for errors in (after, before))
    return compare(name, after, before, np.array(scenes, object)[known])


def sample_weight(figure: str, line: dict[str, float]) -> float:
    """Return a sample's weight in the mean of a metric: 1, or for an outlier rate its number of pixels."""
    return line.get(f"{figure}.all.pixels", 1)


def compare(figure: str, model: np.ndarray, rival: np.ndarray, scenes: np.ndarray) -> Verdict:
    """Judge whether one model is better than another on these samples.

    Args:
        model: [samples], the model's errors.
        rival: [samples], the rival's errors.
        scenes: [samples], each sample's scene.
    """
    found = _summary(figure, model, rival, scenes)
    if np.allclose(model, rival, rtol=1e-4, atol=0):  # The same weights, as far as anyone can tell.
        return Verdict("no better", *found)
    spread = _spread_over_scenes(model, rival, scenes)
    if spread is None:
        return Verdict("too few to tell", *found)
    word, interval = _decide(*found[:3], spread.half_width)
    if word != "too few to tell":
        return Verdict(word, *found, interval)
    # The standard error falls with the square root of the number of samples.
    change = max(abs(_log_ratio(model.mean(), rival.mean())), NOTABLE)
    needed = math.ceil(len(model) * max(2, _SURE_STANDARD_ERRORS**2 * spread.variance / change**2))
    return Verdict(word, *found, interval, needed)


def compare_settings(figure: str, runs: np.ndarray, rivals: np.ndarray, scenes: np.ndarray) -> Verdict:
    """Judge whether some settings train better models than others do, allowing for the luck of the seed.

    The interval covers both the choice of scenes and the choice of seeds. Its two parts add as squares, each
    with its own Student's t, which errs on the wide side however few there are of either (Banerjee 1961).

    Args:
        runs: [seeds, samples], the errors of the models that these settings trained.
        rivals: [other seeds, samples], the same for the other settings.
        scenes: [samples], each sample's scene.
    """
    model = runs.mean(0)
    rival = rivals.mean(0)
    found = _summary(figure, model, rival, scenes)
    over_scenes = _spread_over_scenes(model, rival, scenes)
    seeds = min(len(runs), len(rivals))
    if seeds < 2 or over_scenes is None:
        return Verdict("too few to tell", *found)
    variance = sum(np.log(errors.mean(1) + _TINY).var(ddof=1) / len(errors) for errors in (runs, rivals))
    over_seeds = _Spread(variance, 2 * (seeds - 1))
    word, interval = _decide(*found[:3], math.hypot(over_scenes.half_width, over_seeds.half_width))
    return Verdict(word, *found, interval)


@dataclass(frozen=True)
class _Spread:
    """The estimated variance of a log ratio, and the degrees of freedom of that estimate."""

    variance: float
    freedom: float

    @property
    def half_width(self) -> float:
        """Half the width of the 95% confidence interval for this variance, by Student's t."""
        return float(stdtrit(self.freedom, 0.975) * self.variance**0.5)


def _summary(
    figure: str, model: np.ndarray, rival: np.ndarray, scenes: np.ndarray
) -> tuple[str, float, float, int, int]:
    """Summarise a comparison: the metric, the rival's and the model's mean, and sample and scene counts."""
    return figure, float(rival.mean()), float(model.mean()), len(model), len(set(scenes))


def _log_ratio(after: float, before: float) -> float:
    """Return the logarithm of `after / before`, which stays finite if either is 0."""
    return math.log((after + _TINY) / (before + _TINY))


def _decide(figure: str, before: float, after: float, half_width: float) -> tuple[Word, tuple[float, float]]:
    """Rate a change in error as better, worse, no better or too few to tell, and give its 95% interval.

    Args:
        half_width: half the width of the 95% interval of the log ratio.
    """
    change = _log_ratio(after, before)
    low, high = (
        (before + _TINY) * math.expm1(min(change + side * half_width, _MAX_LOG_RATIO)) for side in (-1, 1)
    )
    margin = MISMATCH_MARGIN if figure == "mismatch" and change < 0 else MARGIN
    if abs(change) > max(half_width, margin):
        return "better" if change < 0 else "worse", (low, high)
    return "no better" if abs(change) + half_width < NOTABLE else "too few to tell", (low, high)


def _spread_over_scenes(model: np.ndarray, rival: np.ndarray, scenes: np.ndarray) -> _Spread | None:
    """Estimate the sampling variance of the log ratio of two models' errors; None with too few samples.

    The frames of a scene are alike, so only whole scenes count as independent evidence. A single recording
    is cut into stretches instead, which tells how much the ratio varies within that recording only.
    """
    model = model + _TINY
    rival = rival + _TINY
    count = len(model)
    names, blocks = np.unique(scenes.astype(str), return_inverse=True)
    if len(names) > 1:
        if count < FEWEST_SAMPLES:
            return None
        # A few scenes can agree by chance, but their mean is no surer than that of independent samples.
        variance = max(_jackknife(model, rival, blocks), _jackknife(model, rival, np.arange(count)))
        # Where a few scenes hold most of the error, the others add little evidence (Kish's effective count).
        fractions = np.bincount(blocks, model / model.sum() + rival / rival.sum()) / 2
        return _Spread(variance, max(1, 1 / float(fractions @ fractions) - 1))
    stretches = min(count // SHORTEST_STRETCH, MOST_STRETCHES)
    if stretches < FEWEST_STRETCHES:
        return None
    between = _jackknife(model, rival, np.arange(count) * stretches // count)
    # One stretch may still be like the next.
    residuals = model / model.sum() - rival / rival.sum()
    run_length = _samples_per_independent_one(residuals)
    serial = float(residuals @ residuals) * run_length
    return _Spread(max(between, serial), max(1, min(stretches, count / run_length) - 1))


def _jackknife(model: np.ndarray, rival: np.ndarray, blocks: np.ndarray) -> float:
    """Estimate the variance of the log ratio of two models' errors, by a jackknife over blocks of samples.

    Args:
        blocks: [samples], the number of each sample's block.
    """
    ours, theirs = (np.bincount(blocks, errors) for errors in (model, rival))
    without = np.log((ours.sum() - ours + _TINY) / (theirs.sum() - theirs + _TINY))
    return float((len(ours) - 1) * without.var())


def _samples_per_independent_one(residuals: np.ndarray) -> float:
    """Estimate how many neighbouring values of an AR(1) series are worth one independent value.

    The measured autocorrelation of a short series comes out too low, and is corrected as by Kendall (1954).
    """
    count = len(residuals)
    squares = float(residuals @ residuals)
    measured = residuals[1:] @ residuals[:-1] / (squares + _TINY**2)
    correlation = np.clip((count * measured + 1) / (count - 4), 0, _MAX_AUTOCORRELATION)
    return float((1 + correlation) / (1 - correlation))
