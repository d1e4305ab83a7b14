"""A pair of frames and its flow, on the coarse grid of cells on which `motion` takes its decisions."""

from collections.abc import Sequence
from functools import cached_property

import cv2
import numpy as np

from vection.geometry.image.warping import in_frame, pixels, sample
from vection.runtime.flow.photometry import equally_exposed

CELL_PX = 2
"""The side of a cell, in working pixels."""
NEIGHBOURS_3X3 = np.ones((3, 3), np.uint8)
NEIGHBOURS_5X5 = np.ones((5, 5), np.uint8)

_SMOOTHING_PX = 0.8
"""The deviation of the Gaussian that removes sensor noise before the frames are compared."""
_PROOF_RATIO = 2
"""One motion is proven over another if the other leaves this many times its photometric error."""
_PROOF_MARGIN_LEVELS = 2
"""Grey levels that the other motion must leave on top of that, so that noise proves nothing."""


class Cells:
    """Two frames and their flow, sampled on a coarse grid of square cells to detect motion.

    Arrays are [rows, columns, ...]. Places are in pixels of the size at which the network works.

    Attributes:
        greys: both frames in grey at the working size, the first made as bright as the second.
        starts: each cell's centre (x, y) in the first frame.
        flow: the flow there.
        ends: where that flow leads, in the second frame.
        confidence: of that flow, from 0 to 1.
    """

    def __init__(self, frames: Sequence[np.ndarray], flow: np.ndarray, confidence: np.ndarray) -> None:
        """Measure two RGB frames, their flow and its confidence, all at the working size."""
        self.greys = equally_exposed(frames, flow)
        height, width = flow.shape[:2]
        self._grid = (-(-width // CELL_PX), -(-height // CELL_PX))
        self._first_frame = frames[0]
        self.starts = cv2.resize(pixels(height, width), self._grid)
        self.flow = cv2.resize(flow, self._grid)
        self.ends = self.starts + self.flow
        self.confidence = cv2.resize(confidence, self._grid)
        first, self._second = (cv2.GaussianBlur(grey, (5, 5), _SMOOTHING_PX) for grey in self.greys)
        self._first = cv2.resize(first, self._grid)

    @cached_property
    def speed(self) -> np.ndarray:
        """The length of the flow vector at each cell of a coarse grid over the frame."""
        return length(self.flow)

    @cached_property
    def contrast(self) -> np.ndarray:
        """The first frame's local contrast: the range of grey levels over 5×5 cells of a coarse grid."""
        grey = cv2.blur(cv2.resize(self.greys[0], self._grid), (2, 2))
        return cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, NEIGHBOURS_5X5)

    @cached_property
    def colour_range(self) -> np.ndarray:
        """The first frame's range of colour over 3×3 cells of a coarse grid, in the widest channel."""
        colours = cv2.resize(self._first_frame, self._grid)
        red, green, blue = cv2.split(cv2.morphologyEx(colours, cv2.MORPH_GRADIENT, NEIGHBOURS_3X3))
        return cv2.max(cv2.max(red, green), blue)

    @cached_property
    def flow_error(self) -> np.ndarray:
        """The photometric error of the flow, in grey levels."""
        return self.photometric_error(self.ends)

    @cached_property
    def still_error(self) -> np.ndarray:
        """The photometric error of no motion at all, in grey levels."""
        return self._error(cv2.resize(self._second, self._grid))

    def photometric_error(self, places: np.ndarray) -> np.ndarray:
        """Return the photometric error if each grid cell moved to its (x, y) in `places`.

        The error is the two frames' absolute difference in grey levels, averaged over 3×3 cells.
        """
        return self._error(sample(self._second, *cv2.split(places)))

    def in_view(self, places: np.ndarray) -> np.ndarray:
        """Return whether each of the (x, y) places lies inside the second frame."""
        return in_frame(self._second, *cv2.split(places))

    def matches(self, indices: np.ndarray) -> list[np.ndarray]:
        """Return point matches between two frames, at the grid cells with these flat indices.

        They are the (x, y) in the first frame and where the flow leads in the second, [1, N, 2] each.
        """
        return [places.reshape(1, -1, 2)[:, indices] for places in (self.starts, self.ends)]

    def carried(self, earlier: np.ndarray) -> np.ndarray:
        """Warp a coarse map from the previous frame to the current one, assuming constant flow."""
        rows, columns = self.flow.shape[:2]
        origins = cv2.scaleAdd(self.flow, -1 / CELL_PX, pixels(rows, columns))
        return cv2.remap(earlier, origins, None, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)

    def _error(self, second: np.ndarray) -> np.ndarray:
        """Return the first frame's absolute difference from `second`, averaged over 3×3 grid cells.

        `second` has a grey level from the second frame for each cell.
        """
        return cv2.boxFilter(cv2.absdiff(self._first, second), cv2.CV_32F, (3, 3))


def fits_far_better(error: np.ndarray, other_error: np.ndarray) -> np.ndarray:
    """Return a mask of where the photometric `error` is far smaller than `other_error`."""
    return other_error > _PROOF_RATIO * error + _PROOF_MARGIN_LEVELS


def length(vectors: np.ndarray) -> np.ndarray:
    """Return the length of each of [rows, columns, 2] float32 vectors."""
    return cv2.magnitude(*cv2.split(vectors))
