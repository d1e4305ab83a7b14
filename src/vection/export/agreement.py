"""Whether an export computes what the trained model does, up to rounding.

Two runtimes round differently. Where a match is ambiguous, as on a picket fence, an iterative network
grows that into whole pixels, so no fixed tolerance tells a faithful export from a wrong one. The model
itself shows where: with its weights changed in their last digits, it moves in the same places, and as
far. Since rounding is a matter of chance there, an export is judged by fractions of pixels.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import cv2
import numpy as np

from vection.core.console import say, warn
from vection.core.tasks import TASKS, Arrays, Predict
from vection.export.formats import FormatError
from vection.models.network import Network

MAX_OUTLIERS = {1: 0.05, 10: 0.0}
"""For a multiple of the task's tolerance, the fraction of pixels that may exceed rounding by that much."""
UNSTABLE_ALLOWANCE = 0.005
"""This fraction of the unstable pixels is allowed too, since a few probes do not find all such places."""
MAX_GAP_FACTOR = 10
"""No pixel may differ by more than this many times the most that rounding moves the model anywhere."""
NUDGE = 1e-5
"""The relative change of the weights that stands for rounding. A float32's last digit is 1e-7."""
PROBES = 6
"""The most runs with nudged weights that are made on one batch."""
REACH = 15
"""Pixels by which an unstable place may lie elsewhere in another runtime."""
MARGIN = 2
"""An export may move this many times as far as the nudged model did."""
MIN_STABLE_FRACTION = 0.05
"""With a smaller fraction of stable pixels than this, the check says little, and warns of that."""


@dataclass(frozen=True)
class Agreement:
    """How far an export is from the model, on the sample and output where they differ most.

    Attributes:
        difference: the mean distance between their results.
        beyond_rounding: that mean over only the pixels that rounding leaves alone; None if no probe was run.
    """

    difference: float
    beyond_rounding: float | None = None


@dataclass
class _Spread:
    """How far one output of a batch moves when the model's weights change in their last digits.

    Attributes:
        allowed: for each pixel, `MARGIN` times the most that any moved within `REACH` of it.
        median: for each example, the greatest of the runs' median moves.
    """

    allowed: np.ndarray = field(default_factory=lambda: np.zeros((1, 1)))
    median: np.ndarray = field(default_factory=lambda: np.zeros(1))

    def widen(self, moves: np.ndarray) -> None:
        """Widen the rounding tolerances, given how far a tiny change of the weights moved each pixel."""
        window = np.ones((2 * REACH + 1,) * 2, np.uint8)
        nearby = np.stack([cv2.dilate(example, window) for example in moves]) if moves.ndim == 3 else moves
        self.allowed = np.maximum(self.allowed, MARGIN * _flat(nearby))
        self.median = np.maximum(self.median, np.median(_flat(moves), 1))

    def fault(self, gaps: np.ndarray, tolerance: float) -> str | None:
        """Describe how an export's distances from the model exceed rounding; None if they do not."""
        gaps = _flat(gaps)
        unstable = np.mean(self.allowed > tolerance, 1)
        medians = np.median(gaps, 1)
        if (medians > tolerance + MARGIN * self.median).any():
            return f"by {medians.max():.3g} at the median, where {tolerance} is allowed"
        for times, fraction in MAX_OUTLIERS.items():
            outliers = np.mean(gaps > self.allowed + times * tolerance, 1)
            if (outliers > fraction + UNSTABLE_ALLOWANCE * unstable).any():
                return f"by {times * tolerance:g} beyond rounding, at {outliers.max():.2%} of pixels"
        if gaps.max() > MAX_GAP_FACTOR * (tolerance + self.allowed.max() / MARGIN):
            return f"by {gaps.max():.3g} in places, far more than rounding explains"
        return None


class Reference:
    """The trained model's predictions for some batches, which each export is held to."""

    def __init__(
        self, task: str, batches: list[Arrays], predict: Predict, nudged: Callable[[int], Predict]
    ) -> None:
        """Run the model on `batches`, to get the predictions that exports must match.

        Args:
            nudged: `nudged(n)` is the `n`th variant of `predict`, which differs from it only as rounding
                would.
        """
        self._tolerance = TASKS[task].tolerance
        self._batches = batches
        self._nudged = nudged
        self.expected = [predict(batch) for batch in batches]
        self._spreads = [{name: _Spread() for name in outputs} for outputs in self.expected]
        self._probes = [0] * len(batches)
        self.warnings: list[str] = []

    def difference(self, file: str, exported: Predict, count: int) -> float:
        """Measure an export's mean distance from the model on the first `count` batches."""
        return max(_worst_mean(gap) for gaps in self._gaps(file, exported, count) for gap in gaps.values())

    def check(self, file: str, exported: Predict, count: int) -> Agreement:
        """Raise an error unless an export agrees with the model on the first `count` batches."""
        differences = []
        remainders = []
        for index, gaps in enumerate(self._gaps(file, exported, count)):
            size = _describe_size(self._batches[index])
            spreads = self._spreads[index]
            for name, gap in gaps.items():
                # Probing takes time, and most exports agree without it.
                while fault := spreads[name].fault(gap, self._tolerance):
                    if not self._probe(index):
                        raise disagreement(file, f"in {name} {fault}, on {size}")
                differences.append(_worst_mean(gap))
                remainders.append(_worst_mean(gap, spreads[name].allowed <= self._tolerance))
            if any(
                np.mean(each.allowed <= self._tolerance) < MIN_STABLE_FRACTION for each in spreads.values()
            ):
                self.warnings.append(
                    f"on {size}, rounding alone may move nearly all of the model's results by over "
                    f"{self._tolerance}, so a small fault of {file} would go unseen."
                )
                warn(self.warnings[-1])
        return Agreement(max(differences), max(remainders) if any(self._probes[:count]) else None)

    def _gaps(self, file: str, exported: Predict, count: int) -> Iterator[Arrays]:
        """Run an export on the first `count` batches, and yield its distances from the model."""
        for batch, expected in zip(self._batches[:count], self.expected, strict=False):
            found = exported(batch)
            for name, values in expected.items():
                if name not in found or found[name].shape != values.shape:
                    raise disagreement(file, f"in the shape of {name}, on {_describe_size(batch)}")
                if broken := np.count_nonzero(~np.isfinite(found[name])):
                    raise disagreement(file, f"by {broken:,} values of {name} that are not finite")
            yield _distances(expected, found)

    def _probe(self, index: int) -> bool:
        """Widen a batch's rounding tolerance by running the model once more with slightly changed weights.

        Returns False, without a run, if the batch has had all of its `PROBES` runs.
        """
        if self._probes[index] == PROBES:
            return False
        if not any(self._probes):
            say("Measuring how far rounding moves the model itself")
        moved = self._nudged(self._probes[index])(self._batches[index])
        self._probes[index] += 1
        for name, distance in _distances(self.expected[index], moved).items():
            self._spreads[index][name].widen(distance)
        return True


def nudging(model: Network, predict: Predict) -> Callable[[int], Predict]:
    """Make numbered variants of `predict` that run with each of `model`'s weights changed by about `NUDGE`.

    They come in opposite pairs, so that a value next to a threshold crosses it in one of the two.
    """
    weights = [(weight, weight.numpy()) for weight in model.weights if "float" in weight.dtype]

    def variant(number: int) -> Predict:
        def nudged(batch: Arrays) -> Arrays:
            rng = np.random.default_rng(number // 2)
            sign = (-1) ** number
            try:
                for weight, values in weights:
                    weight.assign(values * (1 + sign * NUDGE * rng.standard_normal(np.shape(values))))
                return predict(batch)
            finally:
                for weight, values in weights:
                    weight.assign(values)

        return nudged

    return variant


def disagreement(file: str, how: str) -> FormatError:
    """Make the error for an exported `file` that differs from the model in the way that `how` says."""
    return FormatError(file, f"differs from the trained model {how}")


def _distances(expected: Arrays, found: Arrays) -> Arrays:
    """Compute each output's distance between two predictions, as [batch] or [batch, height, width]."""
    gaps = {name: np.abs(found[name] - values) for name, values in expected.items()}
    return {name: np.linalg.norm(gap, axis=-1) if gap.ndim == 4 else gap for name, gap in gaps.items()}


def _flat(distances: np.ndarray) -> np.ndarray:
    """Reshape distances to [batch, pixels]. A driving control counts as one pixel."""
    return distances.reshape(len(distances), -1)


def _worst_mean(gaps: np.ndarray, kept: np.ndarray | bool = True) -> float:
    """Average each example's distances over the `kept` pixels, and return the largest mean."""
    flat = _flat(gaps)
    masked = np.ma.masked_where(~np.broadcast_to(kept, flat.shape), flat)
    return float(masked.mean(1).filled(0).max())


def _describe_size(batch: Arrays) -> str:
    """Describe a batch's size for a message."""
    count, height, width, _ = next(values.shape for values in batch.values() if values.ndim == 4)
    size = f"{width}×{height} pixels"
    return f"a batch of {count} with {size}" if count > 1 else size
