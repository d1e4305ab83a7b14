"""Noticing flow labels that the frames contradict, before a model is trained or scored on them.

Renderers and converters disagree about the signs, the order and the units of flow. To notice that, corners
are tracked between the frames of a few samples, and their motion is compared with their labels.
"""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from vection.core.console import warn

SAMPLES_CHECKED = 8
"""How many of a dataset's samples to look at. A mistake of convention is the same in all of them."""

_CORNERS_PER_SAMPLE = 300
_CORNER_QUALITY = 0.01  # As a fraction of the strongest corner's response. OpenCV's usual value.
_PATCH_SIDE_PX = 15
"""The side of the square that is tracked, and compared between the frames."""
_PYRAMID_LEVELS = 4
"""With the patch above, this many halvings follow motion of up to about 100 pixels."""
_MAX_ROUND_TRIP_PX = 0.5
"""A corner is trusted only if tracking it back ends this close to where it started."""
_TOLERANCE_PX = 0.4
_TOLERANCE_FRACTION = 0.1
"""A label agrees with a tracked motion if it is within `_TOLERANCE_PX` plus this fraction of its length."""
_WORSE_MATCH_RATIO = 2
_NOISE_LEVELS = 0.5
"""A label is refuted if its patches differ by this many grey levels more than twice the tracked ones do."""
_MIN_MOVING_CORNERS = 20
"""Fewer moving corners than this are too little evidence for a warning."""
_MIN_REFUTED_FRACTION = 0.15
"""Of the moving corners. It is low, since a wrong sign of y shows little where most motion is sideways.

Shadows and reflections may refute as many true labels, but then no one correction fits them.
"""
_MIN_EXPLAINED_FRACTION = 0.6
"""Of the refuted corners, and of all moving ones: how many a correction must fit for it to be named."""
_MIN_UNEXPLAINED_FRACTION = 0.75
"""Of the moving corners: how many must be refuted for a warning that names no correction."""
_NEARLY_AS_GOOD = 0.9
"""A simpler correction is preferred if it fits at least this fraction of what the best one does."""
_MIN_SCALE_RANGE = 0.25
"""An axis's scale is measured only on labels that are at least this fraction of the usual length."""

_SIGNS_AND_ORDERS = {
    "": [[1, 0], [0, 1]],
    "x negated": [[-1, 0], [0, 1]],
    "y negated": [[1, 0], [0, -1]],
    "x and y negated, as if they led from the second frame to the first": [[-1, 0], [0, -1]],
    "x and y swapped": [[0, 1], [1, 0]],
    "x and y swapped, and then x negated": [[0, -1], [1, 0]],
    "x and y swapped, and then y negated": [[0, 1], [-1, 0]],
    "x and y swapped, and both negated": [[0, -1], [-1, 0]],
}
"""The matrices that turn a label into the true motion for each mistake, the likeliest first."""


class LabelledPair(NamedTuple):
    """Two [height, width, 3] uint8 frames, and their [height, width, 2] flow from the file `path`."""

    frame1: np.ndarray
    frame2: np.ndarray
    flow: np.ndarray
    path: Path


class _Corners(NamedTuple):
    """The tracked and the labelled motion of an image's moving corners, for checking flow labels.

    Attributes:
        tracked: [corners, 2], the motion that the frames show, in pixels.
        labelled: [corners, 2], the motion that the labels give.
        refuted: [corners] bool, whether the frames clearly rule the label out.
    """

    tracked: np.ndarray
    labelled: np.ndarray
    refuted: np.ndarray


def warn_if_contradicted(pairs: Iterable[LabelledPair], dataset: Path) -> None:
    """Warn if the frames contradict their labels, and name the correction that fits if there is one."""
    found = [(pair.path, _moving_corners(pair)) for pair in pairs]
    if sum(len(corners.refuted) for _, corners in found) < _MIN_MOVING_CORNERS:
        return
    pooled = _Corners(*map(np.concatenate, zip(*(corners for _, corners in found), strict=True)))
    if pooled.refuted.mean() < _MIN_REFUTED_FRACTION:
        return
    correction = _best_correction(pooled)
    if correction:
        finding = f"the labels fit the frames only with {correction}"
    elif pooled.refuted.mean() >= _MIN_UNEXPLAINED_FRACTION:
        finding = "the labels do not fit the frames, and may belong to other pairs"
    else:
        return
    path, worst = max(found, key=lambda item: item[1].refuted.sum())
    warn(
        f"{dataset}: {finding}. {_example(path, worst)} Flow must be (right, down) in pixels, from the first "
        "frame to the second. Correct the labels, or training and scores will be wrong."
    )


def _moving_corners(pair: LabelledPair) -> _Corners:
    """Track corners between a pair's frames, and mark those whose flow label the frames contradict."""
    first, second = (cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in (pair.frame1, pair.frame2))
    starts, tracked = _track_corners(first, second, np.isfinite(pair.flow).all(-1))
    columns, rows = starts.astype(int).T
    labelled = pair.flow[rows, columns]
    # A static background agrees with any convention, so it is no evidence.
    moving = ~_agree(tracked, 0 * tracked) | ~_agree(labelled, 0 * labelled)
    starts = starts[moving]
    tracked = tracked[moving]
    labelled = labelled[moving]

    # On a repeating texture the tracker may be the one that is wrong, so the frames have the last word.
    refuted = ~_agree(tracked, labelled)
    for index in np.flatnonzero(refuted):
        by_tracker, by_label = (
            _patch_difference(first, second, starts[index], motion[index]) for motion in (tracked, labelled)
        )
        refuted[index] = by_label > _WORSE_MATCH_RATIO * by_tracker + _NOISE_LEVELS
    return _Corners(tracked, labelled, refuted)


def _track_corners(first: np.ndarray, second: np.ndarray, where: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Track corners of a grey frame by pyramidal Lucas-Kanade, keeping those that can be tracked back.

    Args:
        where: [height, width] bool, the pixels at which to look for corners.

    Returns:
        Their (x, y) positions in `first` and their motion in pixels, each as [corners, 2].
    """
    starts = cv2.goodFeaturesToTrack(
        first, _CORNERS_PER_SAMPLE, _CORNER_QUALITY, _PATCH_SIDE_PX // 2, mask=where.view(np.uint8)
    )
    if starts is None:
        return np.empty((0, 2), np.float32), np.empty((0, 2), np.float32)

    def follow(source: np.ndarray, target: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Track points from one frame to another, and return where they end and whether each was found."""
        window = (_PATCH_SIDE_PX, _PATCH_SIDE_PX)
        ends, found, _ = cv2.calcOpticalFlowPyrLK(
            source, target, points, points.copy(), winSize=window, maxLevel=_PYRAMID_LEVELS
        )
        return ends, found.ravel() == 1

    starts = starts.reshape(-1, 2)
    ends, found_forward = follow(first, second, starts)
    returns, found_backward = follow(second, first, ends)
    trusted = found_forward & found_backward & (np.linalg.norm(returns - starts, axis=1) < _MAX_ROUND_TRIP_PX)
    return starts[trusted], (ends - starts)[trusted]


def _patch_difference(first: np.ndarray, second: np.ndarray, start: np.ndarray, motion: np.ndarray) -> float:
    """Measure how much a patch of one frame differs from the next frame's patch that is `motion` away.

    The result is in grey levels, and ignores a change of brightness.
    """
    end = np.clip(start + motion, 0, np.subtract(second.shape[::-1], 1))
    before, after = (
        cv2.getRectSubPix(frame, (_PATCH_SIDE_PX, _PATCH_SIDE_PX), centre.tolist(), patchType=cv2.CV_32F)
        for frame, centre in ((first, start), (second, end))
    )
    return float(np.std(after - before))


def _agree(motion: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Tell, for each of [corners, 2] motion vectors, whether `other` nearly equals `motion`."""
    tolerance = _TOLERANCE_PX + _TOLERANCE_FRACTION * np.linalg.norm(motion, axis=1)
    return np.linalg.norm(motion - other, axis=1) <= tolerance


def _best_correction(corners: _Corners) -> str | None:
    """Name the simplest change of sign, axis order or scale that fits flow labels to tracked motion.

    The result is None if no such change makes most of the labels fit.
    """
    fits = {}
    for description, corrected in _corrections(corners):
        agrees = _agree(corners.tracked, corrected)
        fits[description] = min(agrees.mean(), agrees[corners.refuted].mean())
    needed = max(_MIN_EXPLAINED_FRACTION, _NEARLY_AS_GOOD * max(fits.values()))
    return next((description for description, fit in fits.items() if fit >= needed), None)


def _corrections(corners: _Corners) -> Iterator[tuple[str, np.ndarray]]:
    """Yield candidate fixes for wrong flow labels, simplest first: a description, and the fixed labels."""
    turned = {name: corners.labelled @ np.transpose(matrix) for name, matrix in _SIGNS_AND_ORDERS.items()}
    yield from ((name, labels) for name, labels in turned.items() if name)

    prefixes = {name: f"{name}, and " if name else "" for name in turned}
    scale = _scale(*(np.linalg.norm(motion, axis=1) for motion in (corners.tracked, corners.labelled)))
    for name, labels in turned.items():
        yield f"{prefixes[name]}every value multiplied by about {scale:.3g}", labels * scale

    # Labels may be fractions of the frame's width and height, or come from a frame of another shape.
    for name, labels in turned.items():
        x, y = (_scale(np.abs(corners.tracked[:, axis]), np.abs(labels[:, axis])) for axis in (0, 1))
        yield f"{prefixes[name]}x multiplied by about {x:.3g} and y by {y:.3g}", labels * (x, y)


def _scale(tracked: np.ndarray, labelled: np.ndarray) -> float:
    """Return the median ratio of tracked motion to labelled flow, or 1 if all labels are 0."""
    usable = labelled > _MIN_SCALE_RANGE * labelled.mean()
    return float(np.median(tracked[usable] / labelled[usable])) if usable.any() else 1.0


def _example(path: Path, corners: _Corners) -> str:
    """Describe in a sentence one typical point whose flow label disagrees with its tracked motion."""
    refuted = np.flatnonzero(corners.refuted)
    typical = refuted[np.argsort(np.linalg.norm(corners.tracked[refuted], axis=1))[len(refuted) // 2]]
    x, y = corners.tracked[typical]
    label_x, label_y = corners.labelled[typical]
    return f"A point moves by ({x:.1f}, {y:.1f}) where {path} says ({label_x:.3g}, {label_y:.3g})."
