"""Record where each pixel of the first left view is in the other three, and whether that is confirmed."""

from dataclasses import dataclass

import numpy as np

from vection.core.tasks import Arrays
from vection.geometry.image.classical import grey
from vection.geometry.image.warping import correspondences, pixels, sample_nearest, scene_flow_from
from vection.runtime.sceneflow.comparing import (
    MAX_CENSUS_BITS,
    census_distance_along,
    match_exposure,
    textured,
)
from vection.runtime.sceneflow.evidence import has_own_evidence
from vection.runtime.sceneflow.rigid import fit_motion
from vection.runtime.sceneflow.stereo import Disparity

MATCH_NOISE_PX = 0.5
"""The error of a good match, in pixels at the size at which the network works."""
MAX_FITTED_MATCHES = 2**15
"""At most this many matches are handed to a fit, which draws far fewer from them."""


@dataclass(frozen=True)
class Matches:
    """Where each pixel of the first left view is in two consecutive stereo pairs, and how reliably.

    Attributes:
        start: [height, width, 3], each pixel's (x, y, disparity) at the first moment.
        end: the same at the second moment.
        tracked: [height, width], whether its flow is confirmed.
        valid: [height, width], whether both of its disparities are confirmed too.
        noise: the error of a good match, in pixels.
    """

    start: np.ndarray
    end: np.ndarray
    tracked: np.ndarray
    valid: np.ndarray
    noise: float

    def fit(self, where: np.ndarray, lift: np.ndarray, projective: bool = False) -> np.ndarray | None:
        """Fit one 4×4 motion in space to the valid scene-flow matches in the mask `where`.

        The other arguments and the result are as for `fit_motion`.
        """
        chosen = np.flatnonzero(where & self.valid)
        chosen = chosen[:: 1 + len(chosen) // MAX_FITTED_MATCHES]
        start = self.start.reshape(-1, 3)[chosen]
        end = self.end.reshape(-1, 3)[chosen]
        return fit_motion(start, end, lift, self.noise, projective)


def matches_from_flow(
    first: Disparity, second: Disparity, flow: np.ndarray, tracked: np.ndarray, noise: float
) -> Matches:
    """Join two stereo matches by the flow between their left views.

    Args:
        first: the first pair's disparity.
        second: the second pair's, at its own pixels.
        flow: [height, width, 2], in pixels.
        tracked: [height, width], whether the flow is confirmed.
        noise: the error of a good match, in pixels.
    """
    start, end = _places(scene_flow_from(first.disparity, second.disparity, flow))
    return Matches(start, end, tracked, tracked & first.valid & sample_nearest(second.valid, flow), noise)


def matches_from_field(field: Arrays, views: list[np.ndarray], seen: np.ndarray, noise: float) -> Matches:
    """Check a scene-flow network's prediction, which has no confidence, by how alike the four views look.

    Args:
        field: `disparity1`, `disparity2` and `flow`.
        views: RGB: left1, right1, left2 and right2.
        seen: [height, width], the pixels that may be valid at all.
        noise: the error of a good match, in pixels.
    """
    left1, right1 = views[:2]
    in_right1, in_left2, in_right2 = (
        census_distance_along(left1, view, flow) < MAX_CENSUS_BITS
        for view, flow in zip(views[1:], correspondences(field).values(), strict=True)
    )
    valid = in_right1 & in_left2 & in_right2 & seen & textured(grey(left1))
    disparity = np.nan_to_num(field["disparity1"], posinf=0, neginf=0)
    valid = has_own_evidence(match_exposure(left1, right1, disparity, valid), right1, disparity, valid)
    start, end = _places(field)
    return Matches(start, end, in_left2, valid, noise)


def _places(field: Arrays) -> tuple[np.ndarray, np.ndarray]:
    """Convert a scene-flow field to each pixel's (x, y, disparity) at the first and the second moment."""
    grid = pixels(*field["flow"].shape[:2])
    return np.dstack([grid, field["disparity1"]]), np.dstack([grid + field["flow"], field["disparity2"]])
