"""Where each pixel of the first left view is in the other three, and whether that is confirmed."""

from dataclasses import dataclass

import numpy as np

from vection.core.tasks import Arrays
from vection.geometry.image.classical import grey
from vection.geometry.image.warping import correspondences, pixels, sample_at
from vection.runtime.sceneflow.evidence import has_own_evidence
from vection.runtime.sceneflow.rigid import fit_motion
from vection.runtime.sceneflow.stereo import ALIKE, Disparity, match_exposure, textured, unlikeness

NOISE = 0.5
"""Pixels, at the size at which the network works: the error of a good match."""


@dataclass(frozen=True)
class Matches:
    """
    Attributes:
        start, end: [height, width, 3], each pixel's (x, y, disparity) at the two moments.
        tracked: [height, width], whether its flow is confirmed.
        valid: [height, width], whether both of its disparities are too.
        noise: the error of a good match, in pixels.
    """

    start: np.ndarray
    end: np.ndarray
    tracked: np.ndarray
    valid: np.ndarray
    noise: float

    def fit(self, where: np.ndarray, lift: np.ndarray, projective: bool = False) -> np.ndarray | None:
        """The motion of the valid matches in a mask, as `fit_motion` gives it."""
        chosen = np.flatnonzero(where & self.valid)
        start, end = (x.reshape(-1, 3)[chosen[:: 1 + len(chosen) // 2**15]] for x in (self.start, self.end))
        return fit_motion(start, end, lift, self.noise, projective)


def joined(
    first: Disparity, second: Disparity, flow: np.ndarray, tracked: np.ndarray, noise: float
) -> Matches:
    """Follow `flow` from one stereo match to the next. Interpolating would blend surfaces at their edges."""
    height, width = tracked.shape
    target = pixels(height, width) + flow
    nearest = np.rint(target).astype(np.intp)
    there = nearest[..., 1].clip(0, height - 1), nearest[..., 0].clip(0, width - 1)
    start, end = (
        np.dstack([pixels(height, width), first.disparity]),
        np.dstack([target, second.disparity[there]]),
    )
    return Matches(start, end, tracked, tracked & first.valid & second.valid[there], noise)


def checked_by_looks(field: Arrays, views: list[np.ndarray], seen: np.ndarray, noise: float) -> Matches:
    """For a field that comes with no way back: a match holds where the other views look alike."""
    others = zip(views[1:], correspondences(field).values(), strict=True)
    right1, left2, right2 = (mismatch(views[0], view, flow) < ALIKE for view, flow in others)
    grid = pixels(*left2.shape)
    start, end = (
        np.dstack([grid, field["disparity1"]]),
        np.dstack([grid + field["flow"], field["disparity2"]]),
    )
    valid = right1 & left2 & right2 & seen & textured(grey(views[0]))
    disparity = np.nan_to_num(field["disparity1"], posinf=0, neginf=0)
    lit = match_exposure(views[0], views[1], disparity, valid)
    return Matches(start, end, left2, has_own_evidence(lit, views[1], disparity, valid), noise)


def mismatch(frame1: np.ndarray, frame2: np.ndarray, flow: np.ndarray) -> np.ndarray:
    """[height, width]: census bits by which the frames differ around a match; NaN if it is out of view."""
    warped = sample_at(grey(frame2), flow)
    return np.where(np.isnan(warped), np.nan, unlikeness(grey(frame1), warped))
