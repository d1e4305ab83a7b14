"""What moves by itself: flow that the camera's motion cannot cause, where the frames bear it out."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from vection.geometry.image.warping import in_frame, pixels, sample, speed
from vection.runtime.flow.camera import FEWEST, Camera, fit_camera, refined
from vection.runtime.flow.photometry import equally_exposed

_MATCHES = 600
_CELL = 2
"""The mask is decided for squares of this many working pixels a side."""
_SLOWEST = 0.5
"""Working pixels a frame."""
_PROOF = 12
"""Cells that must bear an object's motion out."""
_NEAR, _AROUND = np.ones((3, 3), np.uint8), np.ones((5, 5), np.uint8)


class MovingObject(NamedTuple):
    """`box` is (x, y, width, height) in the first frame. `velocity` is (right, down), in pixels a frame."""

    box: tuple[int, int, int, int]
    velocity: tuple[float, float]


class Motion(NamedTuple):
    """
    Attributes:
        camera: [3, 3], the background's homography from the first frame to the second; None if none fits.
        moving: [height, width] bool, at the first frame's pixels.
        objects: the connected parts of `moving`, the largest first.
    """

    camera: np.ndarray | None
    moving: np.ndarray
    objects: list[MovingObject]


class _Cells(NamedTuple):
    """Each is [rows, columns, ...], in working pixels."""

    starts: np.ndarray
    ends: np.ndarray
    confidence: np.ndarray

    def matches(self, indices: np.ndarray) -> list[np.ndarray]:
        return [places.reshape(1, -1, 2)[:, indices] for places in (self.starts, self.ends)]


def find_motion(
    frames: Sequence[np.ndarray], flow: np.ndarray, confidence: np.ndarray, size: tuple[int, int]
) -> Motion:
    """From RGB frames and their flow at the working size, to their motion at (height, width) `size`."""
    working, greys = flow.shape[:2], equally_exposed(frames, flow)
    extent, zoom = [-(-side // _CELL) for side in working[::-1]], np.divide(size, working)[::-1]
    starts, vectors, sure, grey = (
        cv2.resize(x, extent) for x in (pixels(*working), flow, confidence, greys[0])
    )
    cells, known = _Cells(starts, starts + vectors, sure), sure > 0.5
    # On a blank surface, the flow is only the network's guess.
    textured = cv2.morphologyEx(cv2.blur(grey, (2, 2)), cv2.MORPH_GRADIENT, _AROUND) > 16
    best, even = _drawn(known * sure**2 * (0.25 + 0.75 * textured)), _drawn(known)
    enough = known.sum() >= max(FEWEST, 0.1 * known.size)
    if not enough or (camera := fit_camera(cells.matches(best), cells.matches(even), working)) is None:
        return Motion(None, np.zeros(size, bool), [])

    labels, stats, real = _regions(camera, cells, greys, even)
    objects = []
    for label in sorted(np.flatnonzero(real), key=lambda label: -stats[label, cv2.CC_STAT_AREA]):
        x, y, width, height = stats[label, :4]
        window = np.s_[y : y + height, x : x + width]
        velocity = np.median(vectors[window][labels[window] == label], 0) * zoom
        corner, end = (np.array([[x, y], [x + width, y + height]]) * size[::-1] / extent).round().astype(int)
        box = np.append(corner, end - corner)
        objects.append(MovingObject(tuple(box.tolist()), tuple(velocity.tolist())))
    homography, background = None, Camera(camera.homography).misses(starts, cells.ends) < 1
    if background.ravel()[best].mean() > (0.3 if camera.fundamental is None else 0.75):
        enlarging = np.vstack([np.column_stack([np.diag(zoom), (zoom - 1) / 2]), (0, 0, 1)])
        homography = enlarging @ refined(camera.homography, greys, background) @ np.linalg.inv(enlarging)
        homography /= homography[2, 2]
    return Motion(homography, cv2.resize((real * np.uint8(255)).take(labels), size[::-1]) > 127, objects)


def _drawn(odds: np.ndarray) -> np.ndarray:
    """The flat indices of some cells, each as likely as its `odds`, and the same ones every time."""
    total = np.cumsum(odds, dtype=float)
    return np.searchsorted(total, np.random.default_rng(0).random(_MATCHES) * total[-1])


def _regions(
    camera: Camera, cells: _Cells, greys: Sequence[np.ndarray], even: np.ndarray
) -> tuple[np.ndarray, ...]:
    """OpenCV's labels and statistics of the regions that depart from `camera`, and which are objects."""
    starts, ends, sure = cells
    still = camera.nearest(starts, ends)
    departure = speed(ends - still)
    noise = float(np.percentile(departure.ravel()[even], 40))
    # The flow takes a few pixels to change at an edge, which lies halfway.
    most = cv2.dilate(departure, _AROUND)
    limit = np.maximum(max(_SLOWEST, 4 * noise) + 0.05 * speed(still - starts), 0.4 * most)
    marked = cv2.morphologyEx((departure > limit).view(np.uint8), cv2.MORPH_OPEN, _NEAR)
    count, labels, stats, _ = cv2.connectedComponentsWithStats(marked)
    real = np.arange(count) > 0
    if real.any():
        # An object ends at an edge in the flow. The flow's own errors fade out, and so does most parallax.
        rim = marked > cv2.erode(marked, _NEAR)
        edge = rim & (speed(cv2.morphologyEx(ends - starts, cv2.MORPH_GRADIENT, _AROUND)) > 0.8 * most)
        # Where parallax does make an edge, the flow is often unsure and wrong.
        proof = (sure > (0.3 if camera.fundamental is None else 0.6)) & _borne_out(camera, greys, ends, still)
        rims, edges, proofs = (np.bincount(labels[where], minlength=count) for where in (rim, edge, proof))
        real &= (edges >= rims / 2) & (proofs >= np.maximum(_PROOF, 0.1 * stats[:, cv2.CC_STAT_AREA]))
    return labels, stats, real


def _borne_out(
    camera: Camera, greys: Sequence[np.ndarray], ends: np.ndarray, still: np.ndarray
) -> np.ndarray:
    """The cells that are far more like the second frame at their `ends` than at their `still` places."""
    before, after = (cv2.GaussianBlur(image, (5, 5), 0.8) for image in greys)
    before = cv2.resize(before, ends.shape[1::-1])

    def difference(places: np.ndarray) -> np.ndarray:
        return cv2.blur(cv2.absdiff(before, sample(after, *cv2.split(places))).astype(np.float32), (3, 3))

    as_still = difference(still)
    if camera.fundamental is not None:  # Along a straight edge, another depth may explain it as well.
        along = cv2.transform(ends - still, np.array([[0, -1.5], [1.5, 0]]))
        as_still = np.minimum(as_still, np.minimum(difference(still + along), difference(still - along)))
    seen = in_frame(after, *cv2.split(ends)) & in_frame(after, *cv2.split(still))
    return seen & (as_still > 2 * difference(ends) + 2)
